/* Entering a call that may come from code without probes, such as a call into MPI. While sampling
 * is on, its node hangs under the path of its callers. `slot` must really hold the call's return
 * address. Leave with rt_try_leave and rt_leave. */
#pragma once

#include "runtime/stack.h"

ALWAYS_INLINE bool rt_try_enter_call(uint64_t key, int64_t slot)
{
    return rt_try_enter(key, slot);
}

static inline bool rt_enter_call(uint64_t key, int64_t slot)
{
    return rt_enter(key, slot);
}
