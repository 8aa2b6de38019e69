#include "store/clock.h"

#include "base/syscall.h"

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
    return cpu_counter_is_steady() ? STORE_CLOCK_COUNTER : STORE_CLOCK_MONOTONIC;
}
