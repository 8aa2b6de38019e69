/* The loaded files, found through /proc/self/maps as their addresses turn up. The loader is never
 * asked, so this works in a signal handler and in a forked child. */
#pragma once

#include "store/format.h"

struct rt_module {
    uintptr_t start, end, bias;
    const uint8_t *frame_table; /* its .eh_frame_hdr, or null */
    uint64_t identity;          /* equal if the same file comes back to the same address */
    uint32_t id;
    bool loaded;
    bool permanent; /* loaded with the program, so dlclose cannot take it */
    const struct store_module *record;
};

/* Null for code of no file, or of one that dlclose may be removing. A new module needs the lock;
 * without `may_wait`, the answer is null if another thread has it. */
const struct rt_module *rt_module_at(uintptr_t address, bool may_wait);
/* Looks for no new module. */
const struct rt_module *rt_known_module(uintptr_t address);

/* A module's id and an offset in it, for code that the caller is running. Takes the lock. */
uint64_t rt_place(uintptr_t address);

/* Where the mapping around this address starts, or 0. */
uintptr_t rt_mapping_start(uintptr_t address, bool may_wait);

void rt_modules_start(void);

/* Call these around dlclose. The second alerts the threads if any module is gone. */
void rt_modules_before_unload(void);
void rt_modules_after_unload(void);

/* Grows whenever a module goes. */
extern HIDDEN uint64_t rt_unload_count;

/* Grows at every dlclose, also of code that no node names. */
extern HIDDEN uint64_t rt_dlclose_count;

bool rt_module_is_loaded(uint32_t id);

/* What was stored about a module, or null. It stays valid. */
const struct store_module *rt_module_record(uint32_t id);
