/* A list of the loaded objects, and what their dynamic sections say about who binds to whom. */
#pragma once

#include "base/compiler.h"

#include <link.h>

struct object {
    uintptr_t start, end, bias;
    const Elf64_Dyn *dynamic;
    const char *path;
    const struct openmp_runtime *runtime; /* if it is one */
    struct object *next_in_scope;
    bool in_scope;
};

struct objects {
    struct object *first, *end; /* in load order */
};

/* Calls `use` while the loader's list is locked, so that one thread at a time does. It may take the
 * runtime's lock, but may not call the loader. */
void objects_with_all(void (*use)(struct objects objects, void *argument), void *argument);

struct object *objects_at(struct objects objects, uintptr_t address);

/* The runtime that one of the object's imports has been bound to already, or null. */
const struct openmp_runtime *objects_bound_runtime(struct objects objects,
                                                   const struct object *object);

/* The first runtime among the objects that were loaded together with this one, or null. */
const struct openmp_runtime *objects_local_runtime(struct objects objects, struct object *object);
