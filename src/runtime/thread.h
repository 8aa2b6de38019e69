/* A measured thread: its private state, and the gate through which the hot path reaches its
 * location in the file. */
#pragma once

#include "runtime/process.h"

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

enum { RT_FIRST_TABLE_SLOTS = 256 };

struct rt_scratch {
    void *memory;
    size_t size;
};

struct rt_sampler {
    void *event; /* the mapped page of its perf event, or null */
    int timer;
    bool has_timer, started;
    uint64_t cpu_ns, signals, kept;
    int64_t credit; /* bytes of the trace's limit that it has yet to use */
    uint64_t *places;
    struct store_channel *channel;
    struct store_stream stream;
};

/* Lives in a page that the kernel zeroes in a forked child, which closes the gate there. */
struct rt_thread {
    /* The location, or null to send the next event down the slow path. Any thread may close it. */
    struct store_location *gate;
    struct store_location *untraced_gate; /* the same, but never open while there is a trace */
    struct rt_trace *trace;               /* see trace.h; or null */
    struct store_node **table;            /* the nodes, hashed by parent and key */
    uint64_t table_mask;
    struct store_slice *slice; /* the one that holds location->sliced */
    uint64_t slice_end;
    struct store_node *last_received; /* the cell of the last message, or null */
    struct rt_paths *paths;           /* see calls.h */
    bool wants_paths;

    bool polls_stale; /* the nodes and paths that polls remember may be wrong */

    struct store_location *location; /* null: not attached */
    struct store_frame *base;        /* frame 0 of the stack */
    struct store_node *lost_node;
    uint32_t node_count;
    uint32_t returned_depth; /* of a function that returned with user regions open, or 0 */
    bool has_carried_regions;
    bool is_first; /* of the process */
    int destructor_rounds;
    uint64_t epoch, unload_count, pause; /* the process's, as last seen */
    struct store_anchor cpu_mark;        /* when the CPU clock was last read */
    uint64_t cpu_ns;
    uint64_t cpu_origin_ns; /* at the location's start */
    struct rt_scratch scratch;
    uint32_t request_capacity;
    struct store_partners ***partners; /* its records by rank, in two levels; null until needed */
    uintptr_t stack_low, stack_high;   /* 0 until first needed */
    struct rt_sampler sampler;
    struct rt_counting *counting; /* see counting.h; or null */
    struct rt_sources *sources;   /* see sources.h; or null */
    struct rt_thread *next, **link;
    struct store_stream stream;
    struct store_node *first_table[RT_FIRST_TABLE_SLOTS];
};

/* Never null: before a thread attaches, and after it ends, it names a state with a closed gate. */
extern HIDDEN THREAD_LOCAL struct rt_thread *rt_self;

/* The thread's outermost call into MPI, whether or not it has a frame. */
struct rt_library_call {
    const uintptr_t *slot; /* null: none */
    uintptr_t return_address;
};
extern HIDDEN THREAD_LOCAL struct rt_library_call rt_library_call;

/* Starts an update of the calling thread's location, for an event at this stack position. Null if
 * the thread is not measured, or if the event interrupts another update. Signal-safe. */
struct rt_thread *rt_claim(int64_t slot);
/* The same, but does not attach a thread that has no location yet. */
struct rt_thread *rt_claim_attached(int64_t slot);

/* Brings the thread up to date with pauses and unloaded modules. Returns the time. */
uint64_t rt_catch_up(struct rt_thread *thread);

/* Ends the update, and opens the gate if the hot path can do the next event alone. */
void rt_release(struct rt_thread *thread);

/* Whether this position is on a signal or coroutine stack that may lie above the thread's own. */
bool rt_is_foreign_stack(int64_t slot);

/* Counts an event that found no room. */
void rt_thread_lost(struct rt_thread *thread, int error);

COLD struct rt_scratch rt_scratch_replace(struct rt_scratch old, size_t size);

/* Borrows at least `size` bytes, or null. They are off the thread meanwhile, since a user-level
 * thread may switch in and want some too. */
static inline struct rt_scratch rt_scratch_take(struct rt_thread *thread, size_t size)
{
    struct rt_scratch scratch = thread->scratch;
    thread->scratch = (struct rt_scratch){0};
    return LIKELY(size <= scratch.size) ? scratch : rt_scratch_replace(scratch, size);
}

static inline void rt_scratch_return(struct rt_scratch scratch)
{
    if (LIKELY(rt_self->location && !rt_self->scratch.memory))
        rt_self->scratch = scratch;
    else
        rt_scratch_replace(scratch, 0);
}

static inline void rt_close_gate(struct rt_thread *thread)
{
    PUBLISH(thread->untraced_gate, NULL);
    PUBLISH(thread->gate, NULL);
}

/* Closes every gate. The caller holds the lock. */
void rt_threads_alert(void);

void rt_threads_start(void);

/* Writes what the calling thread keeps to itself, before the process ends. */
void rt_thread_flush(void);

static inline bool rt_is_paused(void)
{
    const struct store_process *record = OBSERVE(rt_process.record);
    return record && OBSERVE(record->pause) & 1;
}
