/* Built twice, with different names for WORK, and so with the same layout. */
#ifndef WORK
#define WORK work
#endif

static volatile double sink;

__attribute__((noinline)) void WORK(int steps)
{
    for (int i = 0; i < steps; i++)
        sink = sink * 0.5 + 1;
}

#ifdef EARLY_THREAD
#include <pthread.h>

static pthread_t early;

static void *run_early(void *unused)
{
    WORK(100000000);
    return unused;
}

__attribute__((constructor)) static void start_early(void)
{
    pthread_create(&early, NULL, run_early, NULL);
}

__attribute__((destructor)) static void await_early(void)
{
    pthread_join(early, NULL);
}
#endif

void entry(int steps)
{
    WORK(steps);
    __asm__ volatile("");
}
