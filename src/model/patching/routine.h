/* A function's machine code, with every way into it and out of it. */
#pragma once

#include "model/patching/instruction.h"
#include "model/patching/survey.h"

struct routine_part {
    uint64_t start, end;
};

struct routine {
    const struct survey *survey;
    const struct image_symbol *symbol;
    ARRAY(struct routine_part) parts;       /* its body, then the unlikely code that lies apart */
    ARRAY(struct instruction) instructions; /* sorted, with the padding after each part */
};

/* Returns null; or why the function's flow cannot be known. Free it in either case. */
const char *routine_read(struct routine *routine, const struct survey *survey,
                         const struct image_symbol *symbol);
void routine_free(struct routine *routine);

/* The instruction that starts at this address, or null. */
struct instruction *routine_find(const struct routine *routine, uint64_t address);

/* The instructions that touch this one in memory, or null. */
struct instruction *routine_before(const struct routine *routine, const struct instruction *at);
struct instruction *routine_after(const struct routine *routine, const struct instruction *at);

/* The instruction of the function that a direct jump or branch goes to, or null. */
struct instruction *routine_destination(const struct routine *routine,
                                        const struct instruction *from);
