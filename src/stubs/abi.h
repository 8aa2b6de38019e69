/* How code linked into a program reaches the runtime. Programs carry this interface with them, so
 * it is fixed for good: a new entry needs a new symbol. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `slot` is the address of the return address of the program's call. */
struct stave_runtime_v1 {
    /* These two keep every register. */
    void (*function_entry)(void);
    void (*function_return)(void);
    void (*body_entry)(void *function, void *call_site);
    void (*body_exit)(void *function, void *call_site);
    void (*caught)(int64_t slot);
    void (*jumping)(const void *jump_buffer);
    void (*region_begin)(int64_t slot, const char *name, size_t length, int is_phase,
                         const char *file, int line);
    void (*region_end)(int64_t slot, const char *name, size_t length);
    void (*value)(int64_t slot, const char *name, size_t length, const double *value);
    void (*set_recording)(int on);
    int (*is_recording)(void);
};

#ifndef STAVE_IN_RUNTIME
/* Absent, and so at address 0, unless the program was started by `stave run`. */
extern const struct stave_runtime_v1 stave_runtime_v1 __attribute__((weak, visibility("default")));
#define RUNTIME (&stave_runtime_v1)
#define RETURN_SLOT() ((int64_t)__builtin_dwarf_cfa() - 8)
#endif
