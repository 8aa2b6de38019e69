/* The first argument picks something that a measured program must find as it would unmeasured. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stave/stave.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define UNPROBED __attribute__((no_instrument_function))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
static long allocations;

UNPROBED void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

UNPROBED void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

static void leaf(void)
{
}

/* So many new paths that the runtime must grow its file and its tables. Prints if errno moves. */
static void *grow(void *count)
{
    for (long i = 0; i < (long)count; i++) {
        char name[32];
        snprintf(name, sizeof name, "region %ld", i);
        errno = EDOM;
        stave_region_begin(name);
        leaf();
        stave_value("value", 1);
        stave_region_end(name);
        if (errno != EDOM)
            puts("errno");
    }
    return NULL;
}

static void allocating(void)
{
    pthread_t thread;
    grow((void *)2000);
    pthread_create(&thread, NULL, grow, (void *)2000);
    pthread_join(thread, NULL);
    printf("%ld\n", allocations);
}

static void descriptors(void)
{
    grow((void *)2000);
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("%d\n", fd);
}

static void signal_state(void)
{
    sigset_t blocked;
    grow((void *)2000);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d %d %d\n", number, sigismember(&blocked, number), action.sa_handler != SIG_DFL);
    }
}

/* As a daemon does. Its own file then takes the numbers of the standard descriptors. */
static void closing(void)
{
    int home = open(".", O_RDONLY);
    dup2(home, 99);
    close_range(0, 98, 0);
    for (int i = 0; i < 3; i++)
        if (openat(99, "own", O_WRONLY | O_CREAT, 0666) != i)
            abort();
    clearenv();
    if (chdir("/"))
        abort();
    grow((void *)2000);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
    grow((void *)20000);
}

static void no_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max});
    grow((void *)2000);
    setrlimit(RLIMIT_NOFILE, &limit);
    grow((void *)2000);
    puts("done");
}

static void filling(void)
{
    for (int i = 0; i < 10; i++)
        leaf();
    grow((void *)20000);
    for (int i = 0; i < 10; i++)
        leaf();
    puts("done");
}

int main(int argc, char **argv)
{
    if (errno)
        puts("errno at the start");
#define CASE(name)                           \
    if (argc > 1 && !strcmp(argv[1], #name)) \
    name()
    CASE(allocating);
    CASE(descriptors);
    CASE(signal_state);
    CASE(closing);
    CASE(no_descriptors);
    CASE(filling);
    return 0;
}
