/* Runs three functions in random order for three seconds, and prints each one's true share. */
#include "timing.h"

#include <stdio.h>

#define WORKER(name)                                           \
    __attribute__((noinline)) double name(double x, int steps) \
    {                                                          \
        for (int i = 0; i < steps; i++)                        \
            x = x * 0.999 + __LINE__;                          \
        return x;                                              \
    }
WORKER(large)
WORKER(middle)
WORKER(small)

int main(void)
{
    double (*const workers[])(double, int) = {large, middle, small};
    const char *const names[] = {"large", "middle", "small"};
    const int weights[] = {6, 3, 1};
    double spent[3] = {0}, total = 0, x = 1;
    for (unsigned seed = 1; total < 3e9;) {
        int which = rand_r(&seed) % 3;
        double start = now_ns();
        x = workers[which](x, weights[which] * (rand_r(&seed) % 200000));
        double taken = now_ns() - start;
        spent[which] += taken;
        total += taken;
    }
    for (int i = 0; i < 3; i++)
        printf("%s %.3f\n", names[i], 100 * spent[i] / total);
    return x < 0;
}
