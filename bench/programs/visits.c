/* visits flat|deep|wide
 *
 * Prints the nanoseconds of one call of an empty function. Built with -DREAD_COUNTER, the function
 * reads the cycle counter twice instead of being probed, which is the baseline. */
#include "timing.h"

#include <stdio.h>
#include <string.h>

enum { CALLEES = 1000, BATCHES = 201, ROUNDS = 8, DEPTH = 50 };

#ifdef READ_COUNTER
#define BODY() __asm__ volatile("rdtsc; rdtsc" : : : "rax", "rdx")
#else
#define BODY() __asm__ volatile("")
#endif

#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define HUNDRED(X, n) \
    TEN(X, n##0)      \
    TEN(X, n##1)      \
    TEN(X, n##2)      \
    TEN(X, n##3) TEN(X, n##4) TEN(X, n##5) TEN(X, n##6) TEN(X, n##7) TEN(X, n##8) TEN(X, n##9)
#define THOUSAND(X) \
    HUNDRED(X, 0)   \
    HUNDRED(X, 1)   \
    HUNDRED(X, 2)   \
    HUNDRED(X, 3)   \
    HUNDRED(X, 4) HUNDRED(X, 5) HUNDRED(X, 6) HUNDRED(X, 7) HUNDRED(X, 8) HUNDRED(X, 9)

#define DEFINE(n)                                   \
    __attribute__((noinline)) void callee_##n(void) \
    {                                               \
        BODY();                                     \
    }
THOUSAND(DEFINE)

#define CALL_EACH(n) callee_##n();

static int wide;

__attribute__((noinline)) static double time_calls(void)
{
    double batches[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        for (int round = 0; round < ROUNDS && wide; round++) {
            THOUSAND(CALL_EACH)
        }
        for (int call = 0; call < ROUNDS * CALLEES && !wide; call++)
            callee_000();
        batches[batch] = (now_ns() - start) / (ROUNDS * CALLEES);
    }
    return median(batches, BATCHES);
}

__attribute__((noinline)) static double descend(int depth)
{
    double result = depth ? descend(depth - 1) : time_calls();
    __asm__ volatile(""); /* no tail call */
    return result;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "flat";
    wide = !strcmp(mode, "wide");
    printf("%.3f\n", descend(strcmp(mode, "deep") != 0 ? 0 : DEPTH));
    return 0;
}
