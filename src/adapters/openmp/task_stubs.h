/* Wraps the bodies of libgomp's tasks. The runtime copies a task's data and writes into it, so
 * nothing can travel with that. Instead each body gets a stub of its own. */
#pragma once

#include "base/compiler.h"

/* A function that runs `body` as a recorded task; `body` itself if the stubs have run out. */
uintptr_t openmp_task_stub(uintptr_t body);
