/* An error handler leaves MPI by throwing. The calls after that must count, from any depth. */
#include <mpi.h>
#include <stdexcept>

static void raise_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("MPI");
}

/* The untouched arrays keep what the failed call left on the stack. */
static void fail()
{
    char untouched[8192];
    untouched[0] = 0;
    MPI_Send(untouched, 1, MPI_CHAR, 77, 0, MPI_COMM_WORLD);
}

static void go_deeper()
{
    char untouched[32768];
    MPI_Bcast(untouched, 8, MPI_CHAR, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(raise_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    int caught = 0;
    for (int i = 0; i < 3; i++) {
        try {
            fail();
        } catch (const std::runtime_error &) {
            caught++;
        }
        go_deeper();
    }
    MPI_Finalize();
    return caught != 3;
}
