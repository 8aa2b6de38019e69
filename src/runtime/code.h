/* Reading and changing the program's machine code. Signal-safe; keeps errno. */
#pragma once

#include "base/compiler.h"

/* Whether a few bytes, on at most two pages, can be read without a fault. */
bool rt_is_readable(uintptr_t address, size_t size);

/* Overwrites code, which stays executable throughout. While other threads may run it, change one
 * byte only. False, with nothing changed, if the system forbids it. Takes the lock. */
bool rt_write_code(uintptr_t address, const void *bytes, size_t size);

/* Where the 32-bit displacement that ends at `end` points. */
static inline uintptr_t rt_relative_target(uintptr_t end)
{
    int32_t displacement;
    __builtin_memcpy(&displacement, (const void *)(end - sizeof displacement), sizeof displacement);
    return end + (uintptr_t)(intptr_t)displacement;
}
