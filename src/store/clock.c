#include "store/clock.h"

#include "base/syscall.h"
#include "base/text.h"

#include <cpuid.h>

uint64_t clock_nanoseconds(clockid_t id)
{
    struct timespec time = {0};
    SYS(clock_gettime, id, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t clock_ticks(enum store_clock clock)
{
    return clock == STORE_CLOCK_COUNTER ? clock_counter() : clock_nanoseconds(CLOCK_MONOTONIC);
}

struct store_anchor clock_anchor(enum store_clock clock)
{
    /* The fastest of a few tries was not interrupted. */
    struct store_anchor best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = clock_counter();
        uint64_t monotonic = clock_nanoseconds(CLOCK_MONOTONIC);
        uint64_t real = clock_nanoseconds(CLOCK_REALTIME);
        uint64_t taken = clock_counter() - before;
        if (taken < shortest) {
            shortest = taken;
            best = (struct store_anchor){
                clock == STORE_CLOCK_COUNTER ? before + taken / 4 : monotonic, monotonic, real};
        }
    }
    return best;
}

enum store_clock clock_best(void)
{
    enum { POWER_LEAF = 0x7, INVARIANT_COUNTER = 1 << 8 };
    unsigned a, b, c, d;
    if (!__get_cpuid(0x80000000U + POWER_LEAF, &a, &b, &c, &d) || !(d & INVARIANT_COUNTER))
        return STORE_CLOCK_MONOTONIC;
    /* Linux takes the counter off this list when it finds that the cores disagree. */
    char sources[256];
    text_read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources,
                   sizeof sources);
    for (const char *at = sources; *at; at++)
        if (text_after(at, "tsc ") && (at == sources || at[-1] == ' '))
            return STORE_CLOCK_COUNTER;
    return STORE_CLOCK_MONOTONIC;
}
