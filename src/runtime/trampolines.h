/* The code through which --probe leads the entries and returns of an unmodified binary. */
#pragma once

#include "runtime/plans.h"

/* Places a plan's code near its module, and writes the jumps into it. The process must have one
 * thread. Returns null; or the reason why nothing was changed. */
const char *rt_trampolines_install(const struct rt_plan *plan,
                                   void (*const hooks[PLAN_HOOK_COUNT])(void));

/* For an address in a trampoline, the instruction of the binary at which registers and stack would
 * be the same, so that its unwind rules apply. Any other address is returned. Signal-safe. */
uintptr_t rt_trampoline_origin(uintptr_t address);
