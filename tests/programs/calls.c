/* A small call tree with a planted delay. With -DLIBRARY_ONLY or -DMAIN_ONLY, one half of it. */
#include <stdio.h>
#include <time.h>

#define KEPT __attribute__((noinline))

int branch(int n);

#ifndef MAIN_ONLY
static volatile int sink;

KEPT static int leaf(int n)
{
    return sink += n;
}

KEPT int branch(int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += leaf(i);
    return sink = sum;
}
#endif

#ifndef LIBRARY_ONLY
static volatile int depth_reached;

KEPT static void recurse(int depth)
{
    nanosleep(&(struct timespec){0, 10000000}, NULL);
    if (depth)
        recurse(depth - 1);
    depth_reached = depth;
}

__attribute__((no_instrument_function)) static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    (void)argv;
    int sum = branch(2) + branch(3);
    double start = now();
    recurse(2);
    printf("%.9f\n", argc > 1 ? now() - start : sum);
    return 0;
}
#endif
