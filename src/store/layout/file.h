/* A data file's header and chunks, and the records of any stream and of a launch. */
#pragma once

#include "base/compiler.h"

#define STORE_MAGIC "STAVERUN"
#define STORE_SUFFIX ".stave"
#define STORE_JOB_FILE "job"
#define STORE_JOB_MAGIC "stave-job "
#define STORE_NAMES_FILE "names"
#define STORE_NODE_FACT "node"
#define STORE_RANKS_FACT "ranks"
#define STORE_SHARED_FACT "shared"
#define STORE_INNER_RUN "stave"      /* the run inside a directory of another tool's layout */
#define STORE_KERNEL_MODULE "[vdso]" /* the path of the one module that has no file */

enum {
    STORE_VERSION = 1,
    STORE_PAGE = 4096,
    STORE_CHUNK_MAGIC = 0x4b4e4843, /* "CHNK" */
    STORE_MAX_RECORD = (1 << 27) - 8,
};

/* After its line, the job file has a byte that says whether the summary was printed. Then each rank
 * has a byte, its seat, which is 0 until a `stave run` of that rank takes it. */
enum { STORE_SUMMARY_BYTE = sizeof STORE_JOB_MAGIC + 16, STORE_FIRST_SEAT };

enum store_clock { STORE_CLOCK_UNSET, STORE_CLOCK_COUNTER, STORE_CLOCK_MONOTONIC };

/* One instant on three clocks. */
struct store_anchor {
    uint64_t ticks, monotonic_ns, real_ns;
};

#define STORE_DEFAULT_TRACE_LIMIT 0x1p31 /* bytes on each node */

enum store_trace_keep { STORE_KEEP_FIRST, STORE_KEEP_LAST };

/* A node's trace has every event of its locations after `overwritten` and before `stopped`. It may
 * have some on either side. */
struct store_trace {
    uint64_t limit; /* bytes; 0 if the run has no trace */
    uint64_t taken;
    uint64_t stopped;     /* a tick, or 0 */
    uint64_t overwritten; /* a tick, or 0 */
    uint32_t keep;
    int32_t error;           /* the errno that stopped it; 0: the limit */
    uint64_t least_free;     /* bytes that it leaves on the disk */
    uint64_t oldest, newest; /* the writers' queue of full chunks */
};

/* FAILED: the file is mapped after all, since no copier could serve the node. */
enum store_copy_state { STORE_COPY_NONE, STORE_COPY_OPEN, STORE_COPY_CLOSED, STORE_COPY_FAILED };

/* Of a file that is copied from the node's memory; see staging.h. */
struct store_copy {
    uint32_t state;
    int32_t error;  /* the errno of the last attempt, if that failed */
    uint64_t ticks; /* the file has everything up to this tick */
    uint32_t interval_ms;
    uint32_t number;     /* in the file's name */
    uint64_t stalled_ns; /* that threads have waited for the copy, all together */
    /* The writers' own. */
    uint64_t requests;
    uint64_t backlog; /* bytes of the trace that are full and still in memory */
    uint64_t room;    /* the size that the disk lets the file reach; UINT64_MAX if unknown */
};

struct store_header {
    char magic[8];
    uint32_t version;
    uint32_t clock;
    uint64_t claimed;        /* bytes handed out after this page */
    uint64_t allocated;      /* the file is at least this long, unless it was cut */
    uint64_t newest_process; /* file offset of a process record, or 0 */
    uint32_t streams;        /* the highest stream id */
    uint32_t lost_processes; /* that found no room for their first chunk */
    char host[72];
    char boot_id[40];
    struct store_trace trace;
    struct store_copy copy;
};

struct store_chunk {
    uint32_t magic; /* written last */
    uint32_t stream;
    uint32_t sequence;
    uint32_t size;
    uint32_t used;    /* header included; published after each record */
    uint32_t next;    /* in the writers' queue of a trace's chunks */
    uint64_t offset;  /* of this header, which tells it from data that looks like one */
    uint64_t address; /* where the writer mapped it; gives meaning to stored addresses */
    struct store_anchor anchor;
};

enum store_type {
    STORE_PADDING = 1,
    STORE_LAUNCH,
    STORE_PROCESS,
    STORE_LOCATION,
    STORE_CHANNEL,
    STORE_ANCHOR,
    STORE_FACT,
    STORE_GONE,
    STORE_MODULE,
    STORE_REGION,
    STORE_METRIC,
    STORE_COMMUNICATOR,
    STORE_NODE,
    STORE_STACK,
    STORE_REQUESTS,
    STORE_SAMPLE,
    STORE_EVENTS,
    STORE_NAME,
    STORE_RETIRED,
    STORE_TOPOLOGY,
    STORE_LABEL,
    STORE_GROUP,
    STORE_WINDOW,
    STORE_OPENED_FILE = 40,
    STORE_HEAP,
    STORE_HEAP_THREAD,
    STORE_HEAP_PATH,
    STORE_DEVICE,
    STORE_PARTNERS,
    STORE_CHECK, /* see check.h */
    STORE_WATCH,
    STORE_READING,
    STORE_TYPE_END
};

/* Every record starts with a head: its type, and its size in 8-byte words. */
#define STORE_HEAD(type, size) ((uint32_t)(type) | (uint32_t)((size) / 8) << 8)
#define STORE_HEAD_TYPE(head) ((head)&0xffU)
#define STORE_HEAD_SIZE(head) ((size_t)((head) >> 8) * 8)

/* A place in code: a module's id and an address as its ELF file counts. Module 0 is unknown. */
#define STORE_PLACE(module, offset) ((uint64_t)(module) << 40 | ((offset)&STORE_OFFSET_MASK))
#define STORE_OFFSET_MASK ((UINT64_C(1) << 40) - 1)
#define STORE_PLACE_MODULE(place) ((uint32_t)((place) >> 40))

/* Records of any stream. */

struct store_anchor_record {
    uint32_t head, reserved;
    struct store_anchor anchor;
};

struct store_fact {
    uint32_t head;
    char text[]; /* name, then value; both terminated */
};

/* A launch's stream, written by one `stave run`. */

struct store_launch {
    uint32_t head;
    int32_t pid;
    uint64_t birth;
    int32_t rank; /* -1 outside a launcher */
    int32_t wait_status;
    uint64_t started;
    uint64_t alive; /* the command was still running at this tick */
    uint64_t ended; /* 0 until wait_status is set */
};

/* A process was found dead without having ended normally. */
struct store_gone {
    uint32_t head;
    uint32_t process;
    uint64_t ticks;
};
