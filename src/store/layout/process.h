/* A process's stream: the process, and the modules, regions and metrics that it defines. */
#pragma once

#include "store/layout/file.h"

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
