/* A small MPI program with a planted load imbalance: rank 0 owns four times as many cells as each
 * of the others, which wait for it in every step's reduction. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 100, SWEEPS = 20, CELLS = 20000, HALO = 512 };

#define KEEP __attribute__((noinline)) /* so that the report has functions to show */

KEEP static double relax(double *cells, int count)
{
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 1; i < count - 1; i++)
            cells[i] = (cells[i - 1] + cells[i] + cells[i + 1] + 1e-3) / 3;
    return cells[count / 2];
}

KEEP static void exchange_halos(double *cells, int count, int rank, int size)
{
    MPI_Sendrecv(cells + count - HALO, HALO, MPI_DOUBLE, (rank + 1) % size, 0, cells, HALO,
                 MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

KEEP static double residual(double local)
{
    double total;
    MPI_Allreduce(&local, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int count = rank == 0 ? 4 * CELLS : CELLS;
    double *cells = calloc((size_t)count, sizeof *cells), total = 0;
    if (!cells)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    for (int step = 0; step < STEPS; step++) {
        exchange_halos(cells, count, rank, size);
        total = residual(relax(cells, count));
    }
    if (rank == 0)
        printf("residual after %d steps: %.6f\n", STEPS, total);
    free(cells);
    MPI_Finalize();
    return 0;
}
