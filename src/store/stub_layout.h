/* How stubs/hooks_*.s look once they are assembled. That tells a call to a hook from any other,
 * also in a stripped binary. */
#pragma once

#include "base/compiler.h"

#include <string.h>

#if defined(__x86_64__)

enum { STUB_COUNT = 4, STUB_SPACING = 16, STUBS_SIZE = 66, CALL_SIZE = 5, CALL_ALIGNMENT = 1 };

/* Reads STUBS_SIZE bytes: four indirect jumps, then the routine that connects them. */
static inline bool stubs_are_at(const uint8_t *code)
{
    enum { CONNECT = (STUB_COUNT - 1) * STUB_SPACING + 6, LOAD_SIZE = 7 };
    for (size_t i = 0; i < STUB_COUNT; i++)
        if (memcmp(code + i * STUB_SPACING, "\xff\x25", 2) != 0)
            return false;
    return !memcmp(code + CONNECT + LOAD_SIZE, "\x48\x85\xf6\x74", 4);
}

/* False unless these CALL_SIZE bytes are a direct call. Its distance counts from their start. */
static inline bool call_is_at(const uint8_t *code, int64_t *distance)
{
    int32_t from_end;
    memcpy(&from_end, code + 1, sizeof from_end);
    *distance = (int64_t)from_end + CALL_SIZE;
    return *code == 0xe8;
}

#elif defined(__aarch64__)

enum { STUB_COUNT = 2, STUB_SPACING = 16, STUBS_SIZE = 32, CALL_SIZE = 4, CALL_ALIGNMENT = 4 };

/* Each is a landing mark and a jump through x16, which an entry of the PLT does through x17. */
static inline bool stubs_are_at(const uint8_t *code)
{
    for (size_t i = 0; i < STUB_COUNT; i++, code += STUB_SPACING)
        if (memcmp(code, "\x5f\x24\x03\xd5", 4) != 0 ||
            memcmp(code + 12, "\x00\x02\x1f\xd6", 4) != 0)
            return false;
    return true;
}

static inline bool call_is_at(const uint8_t *code, int64_t *distance)
{
    uint32_t instruction;
    memcpy(&instruction, code, sizeof instruction);
    *distance = (int32_t)(instruction << 6) >> 4;
    return instruction >> 26 == 0x25;
}

#endif
