/* Prints the nanoseconds that a visit of an almost empty function takes, once the budget has had
 * time to retire it. */
#include <stdio.h>
#include <time.h>

enum { VISITS = 5000000, ROUNDS = 20 };

__attribute__((noinline)) static unsigned tiny(unsigned value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(void)
{
    double best = 1e18;
    unsigned value = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_ns();
        for (int i = 0; i < VISITS; i++)
            value = tiny(value);
        double taken = now_ns() - start;
        if (taken < best)
            best = taken;
    }
    printf("%.3f\n", best / VISITS);
    return value != (unsigned)VISITS * ROUNDS;
}
