/* Entering a function from its body, where its return address may lie anywhere in its frame, as on
 * aarch64. The frame may reach down past one that an exception has left, so the unwind tables must
 * say where it ends. `slot` is the function's stack pointer, and `site` where the hook returns. */
#pragma once

#include "runtime/stack.h"

/* The hot path: false, having changed nothing, if the other must do it. */
bool extent_try_enter(uint64_t key, uintptr_t site, int64_t slot, int64_t frame_pointer);
bool extent_enter(uint64_t key, uintptr_t site, int64_t slot, int64_t frame_pointer);
