/* Chooses the instructions to move out of a function, to make room for jumps to their copies.
 *
 * The entry and each departure must move, because the hooks run beside their copies. A moved
 * instruction needs a jump in its place if control can still arrive there. Where that jump does not
 * fit, more is moved: what follows it, or whatever leads to it. Where only a short jump fits, it
 * goes to a near one in bytes that have become free. Return addresses stay as they were. */
#pragma once

#include "model/patching/routine.h"

struct placed_jump {
    const struct instruction *instruction; /* whose copy it leads to */
    uint64_t address; /* of the near jump; if not the instruction's, a short one leads there */
};

typedef ARRAY(struct placed_jump) placed_jumps;

/* Marks the moved instructions. Returns null, or why there is no room. */
const char *placement_choose(struct routine *routine, bool with_departures, placed_jumps *jumps);
