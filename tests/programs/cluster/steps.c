/* steps COUNT [spawn]: in each step the last rank works for 50 ms and the others for 10, then all
 * pass four bytes on and meet. The work is sleep, so that many ranks fit few cores. The first rank
 * prints each step that all have finished. With `spawn`, two children then do the same. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void work(int milliseconds)
{
    usleep(1000 * milliseconds);
}

static void step(int rank, int size)
{
    int token = rank;
    work(rank == size - 1 ? 50 : 10);
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/* Over TCP, MPICH 4.0 often hangs in MPI_Finalize while connections are being set up. */
static void connect_all(void)
{
    int sent[64] = {0}, received[64], found;
    PMPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < 150; i++) {
        PMPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        usleep(500);
    }
    usleep(100000);
}

int main(int count, char **words)
{
    int rank, size;
    MPI_Comm family;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_parent(&family);
    for (long done = 1; done <= strtol(words[1], NULL, 10); done++) {
        step(rank, size);
        if (!rank && family == MPI_COMM_NULL) {
            printf("%ld\n", done);
            fflush(stdout);
        }
    }
    if (count > 2)
        MPI_Comm_spawn(words[0], (char *[]){words[1], NULL}, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                       &family, MPI_ERRCODES_IGNORE);
    if (family != MPI_COMM_NULL) {
        MPI_Barrier(family);
        MPI_Comm_disconnect(&family);
    }
    connect_all();
    return MPI_Finalize();
}
