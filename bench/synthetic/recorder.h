/* Stores one imaginary rank as the runtime would: its definitions, its profile and its trace. */
#pragma once

#include "node.h"
#include "store/events.h"
#include "store/mpi.h"

/* Each is a region, and the one node of the call tree that has it. */
enum place {
    ROOT,
    MAIN,
    INIT,
    FINALIZE,
    STEP,
    COMPUTE,
    ASSEMBLE,
    SOLVE,
    SWEEP,
    KERNEL,
    SEND,
    RECV,
    IRECV,
    ISEND,
    WAITALL,
    ALLREDUCE,
    BARRIER,
    PLACES
};

enum { WORLD = 1, SLICES = 16 };

struct recorder {
    const struct node *node;
    struct store_stream definitions, tree, trace;
    struct store_process *process;
    struct store_location *location;
    struct store_node nodes[PLACES];
    uint64_t entered[PLACES], bytes[PLACES][2], messages[PLACES][2];
    enum place open;
    uint64_t ticks;
    int64_t now;
    uint32_t node_count, blocks;
    uint64_t events;
    struct store_event_writer writer;
};

/* The run must end by `slices_end`. */
void recorder_start(struct recorder *recorder, const struct node *node, int rank, int size,
                    int64_t slices_end);
void recorder_finish(struct recorder *recorder);

void record_enter(struct recorder *recorder, enum place place);
void record_leave(struct recorder *recorder);
void record_event(struct recorder *recorder, enum store_event_kind kind, const uint64_t *fields,
                  unsigned count);
#define RECORD(recorder, kind, ...)                               \
    record_event(recorder, kind, (const uint64_t[]){__VA_ARGS__}, \
                 COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

/* Adds to the open call's bytes. `metric` is STORE_BYTES_SENT or _RECEIVED. */
void record_bytes(struct recorder *recorder, int metric, uint64_t bytes);
