/* In a process's stream: its files, its heap and its devices. */
#pragma once

#include "store/layout/file.h"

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
