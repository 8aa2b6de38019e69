/* Two ranks, whose threads exchange messages of different sizes at the same time. */
#include <mpi.h>
#include <pthread.h>

enum { THREADS = 3, ROUNDS = 20, BURST = 10 };

static int rank;

static void *exchange(void *number)
{
    int tag = (int)(long)number, out[THREADS] = {0}, in[BURST][THREADS];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[2 * BURST];
        MPI_Status statuses[2 * BURST];
        for (int i = 0; i < BURST; i++) {
            MPI_Irecv(in[i], THREADS, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD, &requests[i]);
            MPI_Isend(out, tag + 1, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD, &requests[BURST + i]);
        }
        MPI_Waitall(2 * BURST, requests, statuses);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int level;
    pthread_t threads[THREADS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, exchange, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MPI_Finalize();
    return level != MPI_THREAD_MULTIPLE;
}
