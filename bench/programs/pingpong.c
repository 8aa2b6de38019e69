/* pingpong [poll]
 *
 * Prints the nanoseconds of one 8-byte message between two ranks, sent from ten calls deep, or of
 * one MPI_Test that finds nothing. */
#include "timing.h"

#include <mpi.h>
#include <stdio.h>

enum { BATCHES = 201, ROUNDS = 1000, DEPTH = 10 };

static int rank;

__attribute__((noinline)) static void exchange(void)
{
    double message = 0;
    for (int round = 0; round < ROUNDS / 2; round++) {
        if (rank == 0)
            MPI_Send(&message, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&message, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(&message, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    }
}

__attribute__((noinline)) static void poll_in_vain(void)
{
    int message, done;
    MPI_Request request;
    MPI_Irecv(&message, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &request);
    for (int round = 0; round < ROUNDS; round++)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

__attribute__((noinline)) static void descend(int depth, void (*work)(void))
{
    if (depth)
        descend(depth - 1, work);
    else
        work();
    __asm__ volatile(""); /* no tail call */
}

int main(int argc, char **argv)
{
    double batches[BATCHES];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        descend(DEPTH - 3, argc > 1 ? poll_in_vain : exchange);
        batches[batch] = (now_ns() - start) / ROUNDS;
    }
    if (rank == 0)
        printf("%.3f\n", median(batches, BATCHES));
    MPI_Finalize();
    return 0;
}
