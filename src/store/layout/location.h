/* A location's stream: its state, its call tree and its stacks. */
#pragma once

#include "store/layout/file.h"

enum store_location_kind { STORE_THREAD, STORE_DEVICE_STREAM };
enum { STORE_ANY = -1, STORE_NOBODY = -2 }; /* as a peer or a tag */

enum store_operation_kind {
    STORE_OP_NONE,
    STORE_OP_SEND,
    STORE_OP_RECEIVE,
    STORE_OP_COLLECTIVE,
    STORE_OP_OTHER
};

struct store_operation {
    uint64_t communicator; /* its handle */
    int32_t peer;          /* or root; a rank in the communicator */
    int32_t tag;
    uint32_t kind;
    uint32_t reserved;
};

/* off_cpu is part of the other two. Start-up, shutdown and pauses are in none. */
struct store_slice {
    uint64_t computing, mpi, off_cpu;
};

enum store_sampling { STORE_NOT_SAMPLED, STORE_SAMPLED_BY_EVENT, STORE_SAMPLED_BY_TIMER };

struct store_location {
    uint32_t head;
    uint32_t process;
    uint64_t top;   /* address of the innermost open frame */
    uint64_t limit; /* address of the last frame of that stack */
    uint64_t last;  /* all time up to this tick is in the nodes */
    uint64_t busy;  /* not 0 during an update; with `last`, the sequence number */
    uint64_t started, ended;
    uint64_t paused;      /* the process's paused ticks that are in the nodes */
    uint64_t lost_events; /* for want of room */
    uint64_t interrupted; /* events that a signal handler raised during an update */
    uint32_t kind;
    uint32_t system_id; /* thread id, or the device's number for the stream */
    uint32_t device;
    uint32_t request_count;             /* operations at `requests` that the open call awaits */
    uint64_t requests;                  /* address */
    struct store_operation blocking[2]; /* what the open call itself does */
    uint64_t cpu_ns;                    /* its CPU time, when last read */
    uint64_t untimed;                   /* visits that were counted without reading the clock */
    uint64_t sample_signals;            /* kept or not */
    uint32_t sampling;
    uint32_t sample_rate;   /* as asked for */
    uint64_t slice_origin;  /* slice i starts at slice_origin + (i << slice_shift) */
    uint64_t slices_closed; /* the tick after which nothing is sliced, or 0 */
    uint64_t sliced;        /* all time up to this tick is in the slices */
    uint16_t slice_count;
    uint16_t slice_shift;
    uint32_t slice_sequence; /* odd while slices merge */
    struct store_slice slices[];
};

/* A node's key has a tag in its top 16 bits. */
enum store_tag {
    STORE_TAG_FUNCTION = 0,      /* a probed function, at `place` */
    STORE_TAG_CALL_END = 0xf000, /* a tag below this is the id of a region called from `place` */
    STORE_TAG_LINE = 0xfffa,     /* as a caller, but `place` is a line of Python */
    STORE_TAG_CALLER = 0xfffb,   /* a function without probes; `place` is a return address in it */
    STORE_TAG_REPAIR = 0xfffc,   /* counts repairs; store_repair << 32 | region */
    STORE_TAG_LINK = 0xfffd,     /* a task's root; `place` is location << 32 | node */
    STORE_TAG_CELL = 0xfffe,     /* a metric's value on the parent node; bucket << 32 | metric */
    STORE_TAG_REGION = 0xffff,   /* the region in the low 32 bits */
};
#define STORE_KEY(tag, rest) ((uint64_t)(tag) << 48 | (rest))
#define STORE_KEY_TAG(key) ((unsigned)((key) >> 48))
#define STORE_CELL_KEY(metric, bucket) \
    STORE_KEY(STORE_TAG_CELL, (uint64_t)(bucket) << 32 | (metric))
#define STORE_CELL_BUCKET(key) ((unsigned)((key) >> 32) & 0xffU)

enum store_repair {
    STORE_REPAIR_OVERLAP,  /* ended while something begun inside it was open */
    STORE_REPAIR_OUTLIVED, /* open when the function that began it returned */
    STORE_REPAIR_NOT_BEGUN,
    STORE_REPAIR_NOT_ENDED,
    STORE_REPAIR_END
};

/* Bucket 0 holds values that are in no histogram. */
enum { STORE_BUCKETS = 66 };

/* Bucket 1 holds 0; bucket b > 1 holds sizes from 2^(b-2) up to below twice that. */
static inline unsigned store_bucket(uint64_t size)
{
    return size ? 65 - (unsigned)__builtin_clzll(size) : 1;
}

/* A node's index, and the index that nodes entered under it take as their parent. The two differ
 * where the tree is folded at its limits. */
struct store_node_id {
    uint32_t index, scope;
};

struct store_node {
    uint32_t head;
    uint32_t parent;
    struct store_node_id id;
    uint64_t key;
    uint64_t place;
    int64_t sum; /* exclusive ticks; a cell's total */
    uint64_t visits;
    int64_t min, max; /* inclusive ticks of one finished visit; min > max if there is none */
};

struct store_frame {
    uint64_t node; /* address; for the writer only */
    int64_t stack_pointer;
    uint64_t entered;
    struct store_node_id id;
};

/* A task's stack. Frame 0 holds the task's root. */
struct store_stack {
    uint32_t head;
    uint32_t suspended_depth; /* open frames, if the task waits to be resumed here; else 0 */
    uint64_t task;            /* 0: the thread's own */
    struct store_frame frames[];
};

struct store_requests {
    uint32_t head, reserved;
    struct store_operation operations[];
};

/* A thread's one-sided transfers to and from the ranks from `first` on. */
enum { STORE_PARTNERS_PER_RECORD = 32 };
struct store_partners {
    uint32_t head;
    int32_t first;
    struct store_partner {
        uint64_t transfers, sent, received;
    } ranks[STORE_PARTNERS_PER_RECORD];
};

_Static_assert(sizeof(struct store_chunk) == 64 && sizeof(struct store_node) == 64,
               "a node fills one cache line");
