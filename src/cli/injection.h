/* Sets up this process's environment so that what it starts is measured, on any node. */
#pragma once

#include "base/error.h"
#include "store/format.h"

struct injection {
    char *runtime, *agent;
};

MUST_USE struct error *injection_find(struct injection *injection);
void injection_apply(const struct injection *injection, const char *directory,
                     enum store_clock clock);
void injection_free(struct injection *injection);
