/* Planted sleeps between barriers. The first argument names the pattern; the last rank is the
 * overloaded one wherever the load does not move. */
#include <mpi.h>
#include <stave/stave.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 4, STEP_US = 150000 };

static void common_work(void)
{
    usleep(STEP_US / 5);
}

static void extra_work(void)
{
    usleep(STEP_US);
}

static void synchronise(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    stave_phase_begin("steps");
    for (int step = 0; step < STEPS; step++) {
        int busy = !strcmp(argv[1], "moving") ? step * size / STEPS : size - 1;
        common_work();
        if (rank == busy || !strcmp(argv[1], "even"))
            extra_work();
        synchronise();
    }
    stave_phase_end("steps");
    return MPI_Finalize();
}
