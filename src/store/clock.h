/* The clock behind a run's ticks. All processes of a node use the same one. */
#pragma once

#include "base/cpu.h"
#include "store/format.h"

#include <time.h>

ALWAYS_INLINE uint64_t clock_counter(void)
{
    return cpu_counter();
}

/* By system call, so that no library can stand in the way. Not for the event path. */
uint64_t clock_nanoseconds(clockid_t id);
uint64_t clock_ticks(enum store_clock clock);
struct store_anchor clock_anchor(enum store_clock clock);

/* The cycle counter if it runs at one rate on all cores, else the monotonic clock. */
enum store_clock clock_best(void);
