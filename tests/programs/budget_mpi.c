/* Two equally short functions, one of which calls MPI now and then. */
#include <mpi.h>

static volatile int sink;

__attribute__((noinline)) void communicates(int i)
{
    if (i % 250000 == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    sink = i;
}

__attribute__((noinline)) void computes(int i)
{
    sink = i;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 1000000; i++)
        communicates(i);
    for (int i = 0; i < 50000000; i++)
        computes(i);
    MPI_Finalize();
}
