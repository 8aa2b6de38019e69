/* Gives a forked child the call path at which it was forked. */
#pragma once

#include "runtime/thread.h"

void rt_fork_start(void);

/* Opens the inherited frames that are still outside `slot`, if there are any, without visits. */
void rt_fork_restore_stack(struct rt_thread *thread, int64_t slot);
