/* Two callers reach one MPI call site at the same depth, and rank 0 has extra work in an inlined
 * function. */
#include <mpi.h>

#define KEEP __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

static volatile double sink;

static inline __attribute__((always_inline)) void extra_work(int steps)
{
    for (int i = 0; i < steps; i++)
        sink = sink * 0.5 + 1;
}

KEEP void meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    NO_TAIL_CALL();
}

KEEP void often(void)
{
    meet();
    sink = 1;
}

KEEP void seldom(void)
{
    meet();
    sink = 2;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 30; step++) {
        extra_work(rank == 0 ? 8000000 : 500000);
        (step % 3 ? often : seldom)();
    }
    MPI_Finalize();
    return 0;
}
