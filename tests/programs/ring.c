/* Each rank passes four bytes on, three times. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int token = rank;
    for (int i = 0; i < 3; i++)
        MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0)
        printf("token %d\n", token);
    return MPI_Finalize();
}
