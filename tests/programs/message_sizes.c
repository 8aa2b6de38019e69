/* Rank 0 sends one message of each size that the arguments give, in bytes. */
#include <mpi.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { WINDOW = 4 << 20 };

/* One window mapped over and over, so that gigabytes need no memory. */
static char *reserve(size_t size)
{
    size_t length = (size / WINDOW + 1) * WINDOW;
    char *start = mmap(NULL, length, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (size_t offset = WINDOW; offset < length; offset += WINDOW)
        mremap(start, 0, WINDOW, MREMAP_MAYMOVE | MREMAP_FIXED, start + offset);
    return start;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i < argc; i++) {
        size_t size = strtoul(argv[i], NULL, 10);
        MPI_Datatype type = size % 8 ? MPI_BYTE : MPI_DOUBLE;
        int count = (int)(size % 8 ? size : size / 8);
        if (rank == 0)
            MPI_Send(reserve(size), count, type, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(reserve(size), count, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Message message;
    MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(NULL, 0, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
