/* How code linked into a program reaches the runtime. Programs carry this interface with them, so
 * it is fixed for good: a new entry needs a new symbol. */
#pragma once

#include <stdbool.h>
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

/* For a layer that offers another tool's annotations, and keeps handles. Ids are never 0. */
struct stave_annotations_v1 {
    /* The kind and the flags are those of store/format.h. 0 if the region is left out. */
    uint32_t (*define_region)(unsigned kind, unsigned flags, const char *name, size_t length,
                              const char *file, unsigned line);
    void (*begin)(int64_t slot, uint32_t region);
    void (*end)(int64_t slot, uint32_t region);
    /* Splits the open call path by a setting such as n=5. False if it is new, `may_be_dropped`, and
     * there are many already. */
    bool (*split)(int64_t slot, const char *setting, size_t length, bool may_be_dropped);
    uint32_t (*define_metric)(const char *name, size_t length, const char *unit, bool is_real);
    void (*add)(int64_t slot, uint32_t metric, bool is_real, int64_t bits);
    /* Gives the line of the parallel region or task that the thread has just begun, since debug
     * information may be some lines off. False if that is not being recorded. */
    bool (*place_body)(const char *file, unsigned line);
    /* The thread has told of its team's closing barrier, so the OpenMP runtime's is not shown. */
    void (*leave_team)(void);
    void (*add_fact)(const char *name, const char *value);
};

#ifndef STAVE_IN_RUNTIME
/* Absent, and so at address 0, unless the program was started by `stave run`. */
extern const struct stave_runtime_v1 stave_runtime_v1 __attribute__((weak, visibility("default")));
extern const struct stave_annotations_v1 stave_annotations_v1
    __attribute__((weak, visibility("default")));
#define RUNTIME (&stave_runtime_v1)
#define ANNOTATIONS (&stave_annotations_v1)
#ifdef __aarch64__
#define RETURN_SLOT() ((int64_t)__builtin_frame_address(0) + 8)
#else
#define RETURN_SLOT() ((int64_t)__builtin_dwarf_cfa() - 8)
#endif
#endif
