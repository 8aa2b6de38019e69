/* Renames that all take effect, or none. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

struct renaming {
    const char *from, *to;
};

struct renames {
    ARRAY(struct renaming) list;
    struct arena paths;
};

void renames_add(struct renames *renames, const char *from, const char *to);

/* In the order of their adding. If one fails, those before it are undone; what they have replaced
 * does not come back, so move that aside first. */
MUST_USE struct error *renames_apply(const struct renames *renames);

void renames_free(struct renames *renames);
#define AUTO_RENAMES CLEANUP(renames_free) struct renames
