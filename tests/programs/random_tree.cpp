/* Walks a random call tree from a seed, leaving by returns, exceptions and long jumps, and prints
 * the visits of each path by its own bookkeeping. */
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

enum { FUNCTIONS = 4, DEEPEST = 6, PATHS = 5 * 5 * 5 * 5 * 5 * 5 * 5 };

/* A path is a number in base 5, with a digit from 1 to 4 for each function. */
static long visits[PATHS];
static jmp_buf *innermost;
extern void (*const functions[FUNCTIONS])(int, int);

/* The frames differ in size, so that a new one may start above or below an abandoned one. */
#define FUNCTION(name, digit, frame)                                           \
    extern "C" __attribute__((noinline)) void name(int path, int depth)        \
    {                                                                          \
        volatile char padding[frame];                                          \
        padding[0] = 0;                                                        \
        __asm__ volatile("" : : "r"(padding));                                 \
        const int here = 5 * path + digit;                                     \
        visits[here]++;                                                        \
        jmp_buf own, *const outer = innermost;                                 \
        for (volatile int calls = depth < DEEPEST ? rand() % 4 : 0; calls > 0; \
             calls = calls - 1) {                                              \
            if (digit == 1) {                                                  \
                try {                                                          \
                    functions[rand() % FUNCTIONS](here, depth + 1);            \
                } catch (int) {                                                \
                    innermost = outer;                                         \
                }                                                              \
            } else if (digit == 2) {                                           \
                innermost = &own;                                              \
                if (!setjmp(own))                                              \
                    functions[rand() % FUNCTIONS](here, depth + 1);            \
                innermost = outer;                                             \
            } else {                                                           \
                functions[rand() % FUNCTIONS](here, depth + 1);                \
            }                                                                  \
        }                                                                      \
        int way_out = rand() % 10 + padding[0];                                \
        if (way_out == 0)                                                      \
            throw 0;                                                           \
        if (way_out == 1 && outer)                                             \
            longjmp(*outer, 1);                                                \
    }

FUNCTION(a, 1, 8)
FUNCTION(b, 2, 700)
FUNCTION(c, 3, 64)
FUNCTION(d, 4, 3000)

void (*const functions[FUNCTIONS])(int, int) = {a, b, c, d};

int main(int, char **argv)
{
    srand(unsigned(atoi(argv[1])));
    for (int i = 0; i < 300; i++) {
        try {
            innermost = nullptr;
            functions[rand() % FUNCTIONS](0, 1);
        } catch (int) {
        }
    }
    for (int path = 1; path < PATHS; path++) {
        if (!visits[path])
            continue;
        printf("main");
        for (int unit = PATHS; unit; unit /= 5)
            if (path >= unit)
                printf(";%c", 'a' + path / unit % 5 - 1);
        printf(" %ld\n", visits[path]);
    }
}
