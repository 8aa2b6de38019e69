/* Two ranks: one-sided and file transfers, each with a size of its own. */
#include <mpi.h>

#define IGNORE MPI_STATUS_IGNORE

static int rank, out[64], in[64];

static void one_sided(void)
{
    MPI_Win window;
    MPI_Request request;
    int *base, other = 1 - rank;
    MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_lock_all(0, window);
    MPI_Put(out, 1, MPI_INT, other, 0, 1, MPI_INT, window);
    MPI_Put(out, 9, MPI_INT, MPI_PROC_NULL, 0, 9, MPI_INT, window);
    MPI_Get(in, 2, MPI_INT, other, 1, 2, MPI_INT, window);
    MPI_Accumulate(out, 3, MPI_INT, other, 3, 3, MPI_INT, MPI_SUM, window);
    MPI_Get_accumulate(out, 4, MPI_INT, in + 6, 4, MPI_INT, other, 6, 4, MPI_INT, MPI_SUM, window);
    MPI_Get_accumulate(out, 1, MPI_INT, in + 10, 1, MPI_INT, other, 10, 1, MPI_INT, MPI_NO_OP,
                       window);
    MPI_Fetch_and_op(out, in + 11, MPI_INT, other, 11, MPI_SUM, window);
    MPI_Fetch_and_op(out, in + 12, MPI_INT, other, 12, MPI_NO_OP, window);
    MPI_Compare_and_swap(out, out + 1, in + 13, MPI_INT, other, 13, window);
    MPI_Rput(out, 5, MPI_INT, other, 14, 5, MPI_INT, window, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Rget(in + 20, 6, MPI_INT, other, 20, 6, MPI_INT, window, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Raccumulate(out, 7, MPI_INT, other, 30, 7, MPI_INT, MPI_SUM, window, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Rget_accumulate(out, 8, MPI_INT, in + 40, 8, MPI_INT, other, 40, 8, MPI_INT, MPI_SUM,
                        window, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void files(void)
{
    MPI_File file;
    MPI_Request request;
    MPI_Offset start = 1024 * rank, size;
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_seek(file, start, MPI_SEEK_SET);
    MPI_File_write(file, out, 1, MPI_INT, IGNORE);
    MPI_File_write_all(file, out, 2, MPI_INT, IGNORE);
    MPI_File_write_at(file, start + 100, out, 3, MPI_INT, IGNORE);
    MPI_File_write_at_all(file, start + 200, out, 4, MPI_INT, IGNORE);
    MPI_File_write_shared(file, out, 5, MPI_INT, IGNORE);
    MPI_File_write_ordered(file, out, 6, MPI_INT, IGNORE);
    MPI_File_write_all_begin(file, out, 7, MPI_INT);
    MPI_File_write_all_end(file, out, IGNORE);
    MPI_File_iwrite_at(file, start + 300, out, 8, MPI_INT, &request);
    MPI_Wait(&request, IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_seek(file, start, MPI_SEEK_SET);
    MPI_File_read(file, in, 9, MPI_INT, IGNORE);
    MPI_File_read_all(file, in, 10, MPI_INT, IGNORE);
    MPI_File_read_at_all_begin(file, start, in, 11, MPI_INT);
    MPI_File_read_at_all_end(file, in, IGNORE);
    MPI_File_iread(file, in, 12, MPI_INT, &request);
    MPI_Wait(&request, IGNORE);
    MPI_File_get_size(file, &size);
    MPI_File_read_at(file, size - 8, in, 64, MPI_INT, IGNORE); /* past the end */
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    one_sided();
    files();
    return MPI_Finalize();
}
