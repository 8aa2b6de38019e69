/* Finds symbols among all loaded objects, in load order. Unlike dlsym it sees libraries opened
 * with RTLD_LOCAL, never allocates, and leaves dlerror alone. Not for signal handlers. */
#pragma once

#include "base/compiler.h"

enum rt_search { RT_FROM_START, RT_AFTER_RUNTIME };

struct rt_symbol {
    uintptr_t address; /* 0 if there is none */
    uintptr_t object;  /* equal for symbols of one object */
};

struct rt_symbol rt_find_symbol(const char *name, enum rt_search search);

/* The address of a symbol that one object defines, or 0. `dynamic` is its dynamic section. */
uintptr_t rt_object_symbol(const void *dynamic, uintptr_t bias, const char *name);
