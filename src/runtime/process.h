/* The measured process: its record in the node's file, its clock and its one lock. */
#pragma once

#include "store/clock.h"
#include "store/writer.h"

/* The kernel zeroes this in a forked child, which then starts a record of its own. */
struct rt_process {
    _Alignas(CPU_LARGEST_PAGE) struct store_process *record; /* null until attached */
    int pid;
    bool unmeasured;
    bool warned;
    int lock;
    uint64_t cpu_origin_ns;       /* the first thread's CPU clock at record->started */
    uint64_t epoch;               /* counts the changes that every thread must look at */
    uint64_t resumed;             /* the tick at which the last pause ended */
    struct rt_address *addresses; /* see addresses.h */
    uint32_t address_count;
    struct rt_thread *threads, *spare_threads;
    struct store_stream stream; /* under the lock */
    struct store_file file;
};
extern HIDDEN struct rt_process rt_process;

/* Starts the process's record if need be. Null if the process is not measured. Signal-safe. */
struct store_process *rt_process_attach(void);

/* The record, unless there is none or the caller is a vfork child that only borrows it. */
struct store_process *rt_process_own(void);

/* Notes that the process ends now, in an orderly way; STORE_RUNNING takes that back. */
void rt_process_end(enum store_process_state state);

/* A forked child inherits these. */
void rt_process_set_rank(int rank, int size);
void rt_process_set_paused(bool paused);

/* The fact "problem", as "KIND MESSAGE", becomes one of the report's problems. */
void rt_process_add_fact(const char *name, const char *value);
void rt_process_note_binding(void);
/* Notes the CPUs that one thread may run on. The end of the process does so for every thread. */
void rt_process_note_thread_binding(uint32_t thread_id);

/* Counts something of the process that could not be stored, and warns once. */
void rt_process_lost(int error);
void rt_warn_no_room(int error);

/* One line on standard error, if that is still the file it was at the start. */
void rt_warn(const char *message, const char *detail);

/* Cold paths run with signals blocked, so that no handler finds them half done. */
uint64_t rt_block_signals(void);
void rt_restore_signals(uint64_t mask);

/* Blocks signals too. Not recursive. */
uint64_t rt_lock(void);
/* Without `may_wait`, fails if another thread has the lock. */
bool rt_lock_if(bool may_wait, uint64_t *mask);
void rt_unlock(uint64_t mask);

/* Whether the calling thread runs on the stack that the kernel gave the program. */
bool rt_is_on_first_stack(void);

/* Zeroed memory that is never freed, or null. The caller holds the lock. */
void *rt_keep(size_t size);

extern HIDDEN bool rt_clock_is_counter;
uint64_t rt_monotonic_now(void);

ALWAYS_INLINE uint64_t rt_now(void)
{
    return LIKELY(rt_clock_is_counter) ? clock_counter() : rt_monotonic_now();
}
