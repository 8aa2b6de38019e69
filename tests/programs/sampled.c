/* sampled CASE: work of known CPU time, for the sampler. */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define NO_TAIL_CALL() __asm__ volatile("")

static volatile double sink;

__attribute__((no_instrument_function)) static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

#define BURN(seconds)                                                  \
    for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;) \
        for (int i = 0; i < 200000; i++)                               \
    sink = sink * 0.5 + 1

KEEP void heavy(void)
{
    BURN(0.6); /* the hot line */
}

KEEP void light(void)
{
    BURN(0.2);
}

INLINED void folded(void)
{
    BURN(0.2);
}

KEEP void first_caller(void)
{
    heavy();
    light();
    NO_TAIL_CALL();
}

KEEP void second_caller(void)
{
    folded();
    light();
    NO_TAIL_CALL();
}

KEEP void sleeper(void)
{
    usleep(500000);
    NO_TAIL_CALL();
}

/* Its frame is found through rbp, and through a stored pointer once the stack is realigned. */
KEEP void odd_frame(int size)
{
    _Alignas(128) volatile char aligned[128];
    volatile char *grown = alloca((size_t)size);
    aligned[0] = grown[0] = 1;
    light();
    sink = aligned[0] + grown[0];
}

KEEP void on_signal(int number)
{
    odd_frame(number);
    NO_TAIL_CALL();
}

KEEP int compare_slowly(const void *left, const void *right)
{
    light();
    return *(const int *)left - *(const int *)right;
}

KEEP void *worker(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    heavy();
    pthread_sigmask(SIG_BLOCK, NULL, &all);
    return sigismember(&all, SIGURG) ? unused : (void *)&sink;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    void *failure = NULL;
    if (!strcmp(name, "shares")) {
        first_caller();
        second_caller();
    } else if (!strcmp(name, "sleep")) {
        light();
        sleeper();
    } else if (!strcmp(name, "frames")) {
        signal(SIGUSR1, on_signal);
        raise(SIGUSR1);
    } else if (!strcmp(name, "callback")) {
        qsort((int[]){2, 1}, 2, sizeof(int), compare_slowly);
    } else if (!strcmp(name, "thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, NULL);
        pthread_join(thread, &failure);
    } else if (!strcmp(name, "orphan")) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, NULL);
        pthread_exit(NULL);
    } else if (!strcmp(name, "fork")) {
        if (!fork()) {
            heavy();
            _exit(0);
        }
        light();
        wait(NULL);
    }
    return failure != NULL;
}
