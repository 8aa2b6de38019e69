/* Writes the code and the patches that give functions their probes. */
#pragma once

#include "base/map.h"
#include "model/patching/routine.h"
#include "store/plan.h"

/* Those of one binary; all zero is empty. */
struct trampolines {
    ARRAY(uint8_t) code;
    ARRAY(struct plan_patch) patches;
    ARRAY(struct plan_fixup) fixups;
    ARRAY(struct plan_origin) origins;
    struct map claimed_parts;
};

/* What a function's entry tells the runtime besides, or instead of, a visit. */
enum trampoline_notice { NOTICE_NONE, NOTICE_CATCH, NOTICE_LONG_JUMP };

/* Returns null; or why the function must be left alone, and then nothing is added. */
const char *trampolines_add(struct trampolines *trampolines, const struct survey *survey,
                            const struct image_symbol *symbol, bool measured,
                            enum trampoline_notice notice);

void trampolines_free(struct trampolines *trampolines);
