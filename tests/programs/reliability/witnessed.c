/* witnessed serial|threads|forks|mpi: counts its own calls in the mapped file `witness`, once
 * before each call and once inside it. Whenever it is killed, the true visits lie between the two.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#define UNSEEN __attribute__((no_instrument_function))

enum { TICK, BRANCH, EXCHANGE, KINDS };
enum { THREADS = 3, STATUS = 3 };

static struct {
    _Atomic long before, inside;
} * witness;

#define WITNESSED(kind, call) (witness[kind].before++, call)

static void tick(void)
{
    witness[TICK].inside++;
}

/* Each visit has a call path of its own, so the tree fills chunk after chunk. */
static void left(int depth);
static void right(int depth);

UNSEEN static void branch(int depth)
{
    witness[BRANCH].inside++;
    for (int i = 0; i < 20; i++)
        WITNESSED(TICK, tick());
    if (depth) {
        WITNESSED(BRANCH, left(depth - 1));
        WITNESSED(BRANCH, right(depth - 1));
    }
}

static void left(int depth)
{
    branch(depth);
}

static void right(int depth)
{
    branch(depth);
}

static void *work(void *depth)
{
    char *block = malloc(1 << 16);
    WITNESSED(BRANCH, left((int)(long)depth));
    free(block);
    return NULL;
}

static void use_threads(void)
{
    pthread_t threads[THREADS];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, work, (void *)4);
        work((void *)4);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
}

/* The children end by exit, by _exit and by exec. */
static void use_forks(char *program)
{
    for (int way = 0; way < 3; way++) {
        if (fork())
            continue;
        work((void *)4);
        if (way == 2)
            execl(program, program, "child", NULL);
        (way ? _exit : exit)(0);
    }
    work((void *)4);
    for (int status; wait(&status) > 0;)
        printf("a child ended with %d\n", status);
}

static void use_mpi(void)
{
#ifdef WITH_MPI
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0, value = 0; step < 6; step++) {
        work((void *)(long)step);
        WITNESSED(EXCHANGE, MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, !rank, 0,
                                                 MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        witness[EXCHANGE].inside++;
    }
    MPI_Finalize();
#endif
}

int main(int count, char **words)
{
    const char *mode = words[count - 1];
    witness = mmap(NULL, KINDS * sizeof *witness, PROT_READ | PROT_WRITE, MAP_SHARED,
                   open("witness", O_RDWR), 0);
    if (!strcmp(mode, "threads"))
        use_threads();
    else if (!strcmp(mode, "forks"))
        use_forks(words[0]);
    else if (!strcmp(mode, "mpi"))
        use_mpi();
    else
        work((void *)(!strcmp(mode, "serial") ? 7L : 3L));
    printf("%s is done\n", mode);
    return !strcmp(mode, "child") || !strcmp(mode, "mpi") ? 0 : STATUS;
}
