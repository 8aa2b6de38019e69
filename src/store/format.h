/* The layout of a run's data files; docs/format.md describes every byte.
 *
 * A file is a header and chunks. Each chunk belongs to a stream, which has one writer, and holds
 * records. A stream's first record says what it is: a launch, a process, a location or a channel.
 * Released layouts are fixed: add record types, or fields at the end of a fixed-size record. */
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

/* A process's stream. */

enum store_process_state {
    STORE_RUNNING,
    STORE_EXITED,
    STORE_REPLACED, /* by exec */
    STORE_ATTACHED  /* sampled from outside, from `started` to `ended` */
};
enum store_mpi_state {
    STORE_MPI_UNUSED,
    STORE_MPI_ACTIVE,
    STORE_MPI_FINALIZED,
    STORE_MPI_ABORTED,
    STORE_MPI_UNSUPPORTED,
    STORE_MPI_SAMPLED /* its calls are known from samples alone */
};

struct store_process {
    uint32_t head;
    uint32_t id;       /* of this stream */
    uint64_t previous; /* file offset of the process record before, or 0 */
    uint64_t birth;
    uint64_t job;
    int32_t pid, parent_pid, launch_pid;
    int32_t rank, size; /* in MPI_COMM_WORLD, or as the launcher says; -1 and 0 if neither */
    uint32_t state, mpi_state;
    int32_t abort_code;
    uint64_t started, ended;
    uint64_t mpi_started;  /* MPI_Init returned */
    uint64_t mpi_stopping; /* MPI_Finalize was called */
    uint64_t pause;        /* see store_paused_until */
    uint32_t lost;         /* threads and definitions that found no room */
    int32_t error;         /* the errno behind the first loss */
    uint32_t read_cost;    /* ticks taken by 256 clock reads */
    uint32_t reserved;
};

/* The ticks that recording has been off. One word holds the state, so that it changes at once:
 * while recording it is twice the total; while off, twice (the tick it went off - total), plus 1.
 */
static inline uint64_t store_paused_until(uint64_t pause, uint64_t now)
{
    return pause & 1 ? now - (pause >> 1) : pause >> 1;
}

struct store_module {
    uint32_t head;
    uint32_t id;
    uint64_t bias;      /* address in memory - address in the ELF file */
    uint64_t file_size; /* with modified_s, identifies a file that has no build id */
    int64_t modified_s;
    uint8_t build_id_size;
    uint8_t build_id[39];
    char path[];
};

enum store_region_kind {
    STORE_KIND_FUNCTION,
    STORE_KIND_USER,
    STORE_KIND_MPI,
    STORE_KIND_OPENMP,
    STORE_KIND_PTHREAD,
    STORE_KIND_IO,
    STORE_KIND_MEMORY,
    STORE_KIND_DEVICE,
    STORE_KIND_OTHER
};

/* The programming model of a region, where its kind does not tell. */
enum store_paradigm {
    STORE_PARADIGM_NONE,
    STORE_PARADIGM_CUDA,
    STORE_PARADIGM_OPENCL,
    STORE_PARADIGM_OPENACC,
    STORE_PARADIGM_OPENMP_TARGET,
    STORE_PARADIGM_KOKKOS,
    STORE_PARADIGM_HIP,
    STORE_PARADIGM_SHMEM,
    STORE_PARADIGM_PYTHON,
    STORE_PARADIGM_END
};

/* A stored kind has the paradigm in its upper byte. */
#define STORE_KIND_IN(paradigm, kind) ((unsigned)(paradigm) << 8 | (unsigned)(kind))
#define STORE_PLAIN_KIND(kind) ((kind)&0xffU)
#define STORE_KIND_PARADIGM(kind) ((unsigned)(kind) >> 8)

enum store_region_flag {
    STORE_REGION_PHASE = 1,
    STORE_REGION_SETUP = 2,     /* starts or ends a programming model, as MPI_Init does */
    STORE_REGION_HELPER = 4,    /* language bindings also call it for themselves */
    STORE_REGION_RETIRED = 8,   /* its probes were switched off, so its visits are a lower bound */
    STORE_REGION_PLACED = 16,   /* its name is completed with the source place of each node */
    STORE_REGION_BODY = 32,     /* the program's own code runs in it, so samples divide its time */
    STORE_REGION_PARALLEL = 64, /* a team of threads runs it */
    STORE_REGION_BARRIER = 128, /* waiting for other threads to arrive */
    STORE_REGION_LOCK = 256,    /* waiting for a lock or a condition */
    STORE_REGION_IDLE = 512,    /* a worker thread has no work */
    STORE_REGION_POLL =
        1024, /* some of its visits have no frame, and their samples are its caller's */

    STORE_REGION_KERNEL = 2048,        /* code that runs on a device */
    STORE_REGION_TRANSFER = 4096,      /* a copy or a fill that a device does */
    STORE_REGION_AWAITS_DEVICE = 8192, /* a host's call that is there to wait for a device */
    STORE_REGION_ON_DEVICE = STORE_REGION_KERNEL | STORE_REGION_TRANSFER,

    STORE_REGION_PARAMETER =
        16384,                    /* a value, as n=5, that lasts as long as the region around it */
    STORE_REGION_UNSHOWN = 32768, /* its time is its caller's */
};

struct store_region {
    uint32_t head;
    uint32_t id;
    uint16_t kind, flags;
    uint32_t line;
    char text[]; /* name, then source file; both terminated */
};

/* Regions that every process has without defining them. */
enum {
    STORE_REGION_ROOT,
    STORE_REGION_PAUSED,
    STORE_REGION_LOST,
    STORE_REGION_UNKNOWN_CALLERS,
    STORE_FIRST_DEFINED_REGION = 8
};

/* The probes of the function at `place` were switched off for the budget's sake. */
struct store_retired {
    uint32_t head, reserved;
    uint64_t place;
    uint64_t ticks;
};

/* A gain is what a running total has grown by. */
enum store_value_type { STORE_INTEGER, STORE_REAL, STORE_INTEGER_GAIN, STORE_REAL_GAIN };

static inline bool store_is_integer(unsigned type)
{
    return type == STORE_INTEGER || type == STORE_INTEGER_GAIN;
}

struct store_metric {
    uint32_t head;
    uint32_t id;
    uint16_t value_type;
    uint16_t estimated; /* 1: scaled up from a multiplexed counter */
    char text[];        /* name, then unit; both terminated */
};

/* A value that a plug-in took at a time of its own. */
struct store_reading {
    uint32_t head;
    uint32_t metric;
    uint64_t monotonic_ns;
    int64_t value; /* or the bits of a double */
};

/* Metrics that every process has without defining them. */
enum {
    STORE_BYTES_SENT,
    STORE_BYTES_RECEIVED,
    STORE_BYTES_READ,
    STORE_BYTES_WRITTEN,
    STORE_FIRST_DEFINED_METRIC = 16
};

/* The metrics with these ids are counters. Every thread has cells of them, with or without events.
 */
enum { STORE_FIRST_COUNTER = 0x100, STORE_COUNTER_HISTORY = 0x1ff /* the writer's own */ };
#define STORE_IS_COUNTER(id) ((uint32_t)(id) >> 8 == 1)
#define STORE_IS_COUNTER_CELL(key) (STORE_KEY_TAG(key) == STORE_TAG_CELL && STORE_IS_COUNTER(key))

/* The ranks first, first + stride, ... */
struct store_range {
    int32_t first, count, stride;
};

enum store_origin {
    STORE_COMM_WORLD,
    STORE_COMM_SELF,
    STORE_COMM_DERIVED, /* by all of `parent` together */
    STORE_COMM_LISTED,  /* its members are in `ranges` */
    STORE_COMM_FOREIGN, /* made where Stave could not see it */
    STORE_COMM_SHMEM,   /* a team or an active set; its members are in `ranges` */
};

struct store_communicator {
    uint32_t head;
    uint32_t id;
    uint64_t handle;
    uint32_t origin;
    uint32_t constructor; /* a region, or 0 */
    uint32_t parent;      /* a communicator, or 0 */
    uint32_t index;       /* among the parent's collective constructors */
    int32_t rank, size, remote_size;
    int32_t colour, key, tag;
    uint32_t local_ranges, remote_ranges;
    struct store_range ranges[]; /* world ranks; -1 for a member of another job */
};

/* Follows its communicator's record. */
struct store_topology {
    uint32_t head;
    uint32_t communicator;
    int32_t rank;
    uint32_t dimensions; /* 0 for a graph */
    uint32_t sources;
    /* Each dimension's size; whether each is periodic; the ranks that this one receives from. */
    int32_t values[];
};

/* The name that the program gave a communicator. */
struct store_label {
    uint32_t head;
    uint32_t communicator;
    char text[];
};

struct store_group {
    uint32_t head;
    uint32_t id;
    int32_t size;
    uint32_t range_count;
    struct store_range ranges[];
};

struct store_window {
    uint32_t head;
    uint32_t id;
    uint32_t communicator;
    uint32_t constructor; /* a region */
};

#define STORE_STANDARD_INPUT "(standard input)"
#define STORE_OTHER_FILES "(other files)" /* past the limit of names */

struct store_opened_file {
    uint32_t head;
    uint32_t id;
    char name[];
};

enum store_io_layer { STORE_LAYER_POSIX, STORE_LAYER_STDIO, STORE_LAYER_MPI, STORE_LAYER_END };

enum store_file_operation {
    STORE_FILE_READ,
    STORE_FILE_WRITE,
    STORE_FILE_OPEN,
    STORE_FILE_CLOSE,
    STORE_FILE_SEEK,
    STORE_FILE_FLUSH,
    STORE_FILE_OTHER
};

/* Stands in the place of a metric. Its cell in bucket 0 has the calls' ticks, and those in the
 * other buckets have the bytes, which count as read or written too. */
#define STORE_IS_ACCESS (UINT32_C(1) << 31)
#define STORE_ACCESS(file, layer, operation) \
    (STORE_IS_ACCESS | (uint32_t)(file) << 8 | (uint32_t)(layer) << 4 | (uint32_t)(operation))
#define STORE_ACCESS_FILE(access) (((access) & ~STORE_IS_ACCESS) >> 8)
#define STORE_ACCESS_LAYER(access) ((access) >> 4 & 0xfU)
#define STORE_ACCESS_OPERATION(access) ((access)&0xfU)

/* A process's memory, in bytes that were asked for. */
struct store_heap {
    uint32_t head;
    uint32_t is_exact; /* every block has its call path */
    int64_t held;      /* as far as the threads have told */
    int64_t peak;
    uint64_t peak_ticks;
    uint64_t missed; /* blocks that could not be counted */
};

/* What one thread allocated and freed. Together these are exact. */
struct store_heap_thread {
    uint32_t head, reserved;
    uint64_t allocations, bytes, frees, freed_bytes;
    uint64_t apart[11]; /* keeps the next thread's off the cache line */
};

/* What was allocated at one node, and what any thread freed of that. */
struct store_heap_path {
    uint32_t head;
    uint32_t location; /* 0: the path is not known */
    uint32_t node;
    uint32_t is_estimate;
    uint64_t allocations, bytes, frees, freed_bytes;
    uint64_t largest;
    /* If this is not the process's peak, what is held now was held at the peak too. */
    int64_t peak_seen;
    uint64_t held_at_peak;
};

/* A device that a process uses. Its counts are updated in place. */
struct store_device {
    uint32_t head;
    uint32_t id; /* from 0, in the order of the records */
    uint32_t paradigm;
    uint32_t number;  /* as the paradigm counts */
    uint64_t busy;    /* ticks in which any of its streams worked */
    uint64_t dropped; /* pieces of work that are missing */
    uint64_t allocations, allocated_bytes;
    int64_t held_bytes, peak_bytes;
    char name[];
};

enum store_device_operation {
    STORE_DEVICE_KERNEL,
    STORE_DEVICE_GRAPH, /* a graph that is timed as a whole */
    STORE_COPY_TO_DEVICE,
    STORE_COPY_FROM_DEVICE,
    STORE_COPY_ON_DEVICE,
    STORE_COPY_BETWEEN_DEVICES,
    STORE_COPY_ON_HOST,
    STORE_DEVICE_FILL,
    STORE_DEVICE_OPERATION_END
};

static inline bool store_moves_bytes(enum store_device_operation operation)
{
    return operation >= STORE_COPY_TO_DEVICE;
}

/* The region and the metric of each operation that moves bytes. */
#define STORE_DEVICE_TRANSFERS(X)                                                    \
    X(STORE_COPY_TO_DEVICE, "(copy to device)", "bytes_to_device")                   \
    X(STORE_COPY_FROM_DEVICE, "(copy from device)", "bytes_from_device")             \
    X(STORE_COPY_ON_DEVICE, "(copy on device)", "bytes_on_device")                   \
    X(STORE_COPY_BETWEEN_DEVICES, "(copy between devices)", "bytes_between_devices") \
    X(STORE_COPY_ON_HOST, "(copy on host)", "bytes_on_host")                         \
    X(STORE_DEVICE_FILL, "(fill on device)", "bytes_filled")
#define STORE_DEVICE_ALLOCATED "device_bytes_allocated"

/* The ids of those metrics: the first plus the operation. */
enum { STORE_FIRST_DEVICE_METRIC = 0x200, STORE_DEVICE_ALLOCATION_METRIC = 0x2ff };

/* The work that a host waits for: all of the process's, a device's, a stream's or a launch's. */
enum store_device_scope {
    STORE_AWAITS_ALL,
    STORE_AWAITS_DEVICE,
    STORE_AWAITS_STREAM,
    STORE_AWAITS_LAUNCH,
    STORE_DEVICE_SCOPE_END
};

/* A location's stream. */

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

/* A channel's stream: samples or events of one location, which may have a writer of their own. */

struct store_channel {
    uint32_t head;
    uint32_t location;
    uint64_t lost; /* samples or events that found no room */
};

enum store_sample_flag {
    STORE_SAMPLE_COMPLETE = 1, /* unwound to the function of its node, or to the thread's root */
    STORE_SAMPLE_IN_CALL = 2,  /* inside a measured library call, and not unwound */
    STORE_SAMPLE_INNERMOST = 0x100, /* of a counter: only the interrupted instruction is known */
};

struct store_sample {
    uint32_t head;
    uint32_t node;
    uint64_t ticks;
    uint64_t weight; /* since the sample before: nanoseconds of CPU time, or events of `metric` */
    uint32_t metric; /* 0: CPU time */
    uint16_t flags;
    uint16_t depth;
    uint64_t places[]; /* the interrupted instruction plus 1, then return addresses outwards */
};

/* A block of trace events that decodes by itself; store/events.h has the encoding. */
struct store_events {
    uint32_t head;
    uint32_t sequence; /* among the location's blocks */
    union {
        struct {
            uint32_t used, count; /* bytes and events */
        };
        uint64_t published; /* both, stored after each event */
    };
    uint64_t first; /* the tick that the first event counts from */
    uint64_t last;  /* no event is later; 0 while the block is open */
    uint32_t depth;
    uint32_t stack[]; /* the nodes open at `first`, outermost first; the events follow */
};

/* The names file: one stream of resolved places. */

/* A return address has one for its function, then one for each function inlined there. */
struct store_name {
    uint32_t head;
    uint32_t line;   /* in this function */
    uint64_t module; /* a hash of its identity */
    uint64_t offset;
    uint16_t use;   /* 0: a function's own address; 1: a return address */
    uint16_t flags; /* 1: not shown, as an outlined parallel body or a stub */
    uint32_t declared_line;
    char text[]; /* function, then source file; both terminated */
};

_Static_assert(sizeof(struct store_chunk) == 64 && sizeof(struct store_node) == 64,
               "a node fills one cache line");
