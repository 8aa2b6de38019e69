/* The frames of a function that loses its probes. Once its return probe is off, nothing would close
 * them, and they would be charged for whatever the thread did next. Signal-safe. */
#pragma once

#include "base/compiler.h"

/* Ends the calling thread's visits of this function now; what it has called stays open. */
void rt_drop_frames(uint64_t key, int64_t slot);

/* Whether any thread has the function open. Takes the lock. */
bool rt_is_open_anywhere(uint64_t key);

/* Over all the calling thread's paths. */
uint64_t rt_own_visits(uint64_t key, int64_t slot);
