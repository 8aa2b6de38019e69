/* Reads a module's .eh_frame in place: how to get from an instruction to its function's caller.
 * It allocates and locks nothing, so signal handlers may use it. */
#pragma once

#include "runtime/arch/arch.h"

enum rt_saved { RT_UNCHANGED, RT_AT_FRAME, RT_AT_FP, RT_UNDEFINED, RT_UNKNOWN };

struct rt_saved_register {
    enum rt_saved where;
    int32_t offset;
};

/* The frame's address is a register plus an offset, or the word stored there. */
struct rt_frame_rule {
    uint8_t base;
    bool indirect;
    bool is_signal_frame;
    int32_t offset;
    struct rt_saved_register fp, return_address;
};

/* `table` is the module's .eh_frame_hdr. False if it has no rule that Stave understands. */
bool rt_frame_rule(const uint8_t *table, uintptr_t pc, struct rt_frame_rule *rule);
