/* Keeps the cost of function probes within the overhead budget. */
#pragma once

#include "runtime/thread.h"

/* A parallel call or a user region has been seen under the thread's open functions, so they must
 * never be retired. Called during an update, with signals blocked, once for each new path. */
void rt_budget_protect_open_functions(const struct rt_thread *thread);
