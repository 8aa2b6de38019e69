/* Two ranks exchange ten messages. Then rank 0 waits for one more, which rank 1 fails to send in
 * the way that the first argument names. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int *volatile nowhere;

static void step(int rank)
{
    int value = rank;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
}

static void await(MPI_Comm reversed)
{
    int value;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 0, 42, reversed, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Returns when the test has seen both ranks in place, and has created the file. */
static void fail(const char *way)
{
    while (access("go", F_OK))
        usleep(10000);
    if (!strcmp(way, "segfault"))
        *nowhere = 1;
    if (!strcmp(way, "abort"))
        MPI_Abort(MPI_COMM_WORLD, 5);
    if (!strcmp(way, "exit"))
        exit(0);
    raise(strcmp(way, "kill") ? SIGTERM : SIGKILL);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Comm reversed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    for (int i = 0; i < 10; i++)
        step(rank);
    if (rank == 0)
        await(reversed);
    else
        fail(argv[1]);
    return MPI_Finalize();
}
