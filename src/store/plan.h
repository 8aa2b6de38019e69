/* What --filter and --probe mean for one executable or library. The runtime neither resolves
 * symbols nor decodes instructions; it applies plans, which lie in a folder of the run's directory.
 * `stave run` writes those of the program and the libraries that it links. For any other, the
 * runtime starts the planner. A plan matters only while the program runs, so it has no version. */
#pragma once

#include "store/format.h"

#define PLAN_RULES_FILE "rules"     /* as in store/rules.h */
#define PLAN_MATCHED_FILE "matched" /* a byte for each rule: whether it has matched anything */
#define PLAN_SUFFIX ".plan"         /* after plan_identity, in hexadecimal */

static inline uint64_t plan_identity(const struct store_module *module)
{
    if (module->build_id_size)
        return hash_bytes(HASH_SEED, module->build_id, module->build_id_size);
    uint64_t hash = hash_bytes(HASH_SEED, &module->file_size, sizeof module->file_size);
    hash = hash_bytes(hash, &module->modified_s, sizeof module->modified_s);
    return hash_bytes(hash, module->path, __builtin_strlen(module->path));
}

/* Addresses are as the ELF file counts them. Offsets count from the start of the plan's code. */

enum plan_verdict { PLAN_INCLUDED, PLAN_EXCLUDED, PLAN_CHOSEN /* so never to be retired */ };

/* A function that has a compiler's probes. Sorted. */
struct plan_range {
    uint64_t start;
    uint32_t size;
    uint32_t verdict;
};

enum { PLAN_NEAR_JUMP = 5, PLAN_SHORT_JUMP = 2 };

/* A jump to write over the binary's code: a near one to an offset, or a short one to an address. */
struct plan_patch {
    uint64_t address, target;
    uint8_t size;
    uint8_t original[PLAN_NEAR_JUMP];
};

/* A reference from the code to the binary: 32 bits that count from `end`, or 64 if that is 0. */
struct plan_fixup {
    uint64_t target;
    uint32_t offset, end;
};

/* From this offset on, registers and stack are as they would be at `address`. Sorted. */
struct plan_origin {
    uint64_t address;
    uint64_t offset;
};

/* The code starts with the addresses of these, which keep every register. */
enum plan_hook {
    PLAN_HOOK_ENTER, /* followed by a no-op whose operand is the function */
    PLAN_HOOK_LEAVE,
    PLAN_HOOK_HAND_OVER, /* leaves for a part that the compiler split off; the visit is the part's
                          */
    PLAN_HOOK_CAUGHT,
    PLAN_HOOK_JUMPING,
    PLAN_HOOK_COUNT
};
enum { PLAN_MARKER_SIZE = 7 };

/* Followed by its arrays, in this order. The problems are strings, as "KIND MESSAGE". */
struct plan {
    uint64_t low, high; /* of the binary */
    uint32_t range_count, patch_count, fixup_count, origin_count, code_size, problems_size;
    uint32_t verdict; /* for code outside the ranges */
    uint32_t reserved;
};

static inline const struct plan_range *plan_ranges(const struct plan *plan)
{
    return (const struct plan_range *)(plan + 1);
}

static inline const struct plan_patch *plan_patches(const struct plan *plan)
{
    return (const struct plan_patch *)(plan_ranges(plan) + plan->range_count);
}

static inline const struct plan_fixup *plan_fixups(const struct plan *plan)
{
    return (const struct plan_fixup *)(plan_patches(plan) + plan->patch_count);
}

static inline const struct plan_origin *plan_origins(const struct plan *plan)
{
    return (const struct plan_origin *)(plan_fixups(plan) + plan->fixup_count);
}

static inline const char *plan_code(const struct plan *plan)
{
    return (const char *)(plan_origins(plan) + plan->origin_count);
}

static inline const char *plan_problems(const struct plan *plan)
{
    return plan_code(plan) + plan->code_size;
}

static inline size_t plan_size(const struct plan *plan)
{
    return (size_t)(plan_problems(plan) + plan->problems_size - (const char *)plan);
}
