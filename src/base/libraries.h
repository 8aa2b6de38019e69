/* Which optional libraries this build has. Only libraries.c differs from build to build. */
#pragma once

#include "base/error.h"

enum library {
#define LIBRARY(id, name, packages, use) LIBRARY_##id,
#include "base/libraries.def"
#undef LIBRARY
    LIBRARY_COUNT
};

const char *library_name(enum library library);
bool library_is_built_in(enum library library);

/* Null if it is built in; else what is off for want of it, and what to install. */
MUST_USE struct error *library_require(enum library library);
