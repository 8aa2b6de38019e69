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

void entry(int steps)
{
    WORK(steps);
    __asm__ volatile("");
}
