/* Turns code addresses into places: a loaded file and an offset in it. */
#pragma once

#include "base/compiler.h"

/* Takes the lock, but does not ask the loader, so it is safe in a signal handler or a child. */
uint64_t rt_place(uintptr_t address);

/* Looks for modules that are gone, and alerts the threads if there are any. Call after dlclose. */
void rt_modules_check(void);

/* Grows whenever a module goes. */
extern HIDDEN uint64_t rt_unload_count;

bool rt_module_is_loaded(uint32_t id);
