/* How stubs/hooks.s looks once it is assembled. It tells a call to a hook from any other, also in a
 * stripped binary. */
#pragma once

#include "base/compiler.h"

#include <string.h>

enum { STUB_COUNT = 4, STUB_SPACING = 16, STUBS_SIZE = 66 };

/* Reads STUBS_SIZE bytes: four indirect jumps, then the routine that connects them. */
static inline bool stubs_are_at(const uint8_t *code)
{
    enum { CONNECT = (STUB_COUNT - 1) * STUB_SPACING + 6, LOAD_SIZE = 7 };
    for (size_t i = 0; i < STUB_COUNT; i++)
        if (memcmp(code + i * STUB_SPACING, "\xff\x25", 2) != 0)
            return false;
    return !memcmp(code + CONNECT + LOAD_SIZE, "\x48\x85\xf6\x74", 4);
}
