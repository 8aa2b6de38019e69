/* The imaginary program's functions. They are real code in this executable, so that a reader has to
 * find their names and lines. */
#pragma once

#include "store/format.h"

enum { MOST_STAGES = 20, MOST_KERNELS = 300, PROGRAM_MODULE = 1 };

enum function {
    FUNCTION_MAIN, /* called simulate */
    FUNCTION_STEP,
    FUNCTION_INTERPOLATE,
    FIRST_STAGE,                             /* stage_00 and on */
    FIRST_KERNEL = FIRST_STAGE + MOST_STAGES /* kernel_000 and on */
};

/* A place that lies `depth` small steps inside a function, up to DEEPEST_INSIDE. */
enum { DEEPEST_INSIDE = 7 };
uint64_t place_in(unsigned function, unsigned depth);

/* The record of this executable, without its path. False if it cannot be examined. */
bool describe_program(struct store_module *module);
