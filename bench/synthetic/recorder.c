#include "recorder.h"

static const struct {
    const char *name;
    enum place parent;
    enum store_region_kind kind;
    unsigned flags;
} places[PLACES] = {
    [MAIN] = {"main", ROOT},
    [INIT] = {"MPI_Init", MAIN, STORE_KIND_MPI, STORE_REGION_SETUP},
    [FINALIZE] = {"MPI_Finalize", MAIN, STORE_KIND_MPI, STORE_REGION_SETUP},
    [STEP] = {"step", MAIN},
    [COMPUTE] = {"compute", STEP},
    [ASSEMBLE] = {"assemble", STEP},
    [SOLVE] = {"solve", STEP},
    [SWEEP] = {"sweep", SOLVE},
    [KERNEL] = {"kernel", SWEEP},
    [SEND] = {"MPI_Send", STEP, STORE_KIND_MPI},
    [RECV] = {"MPI_Recv", STEP, STORE_KIND_MPI},
    [IRECV] = {"MPI_Irecv", STEP, STORE_KIND_MPI},
    [ISEND] = {"MPI_Isend", STEP, STORE_KIND_MPI},
    [WAITALL] = {"MPI_Waitall", STEP, STORE_KIND_MPI},
    [ALLREDUCE] = {"MPI_Allreduce", STEP, STORE_KIND_MPI},
    [BARRIER] = {"MPI_Barrier", STEP, STORE_KIND_MPI},
};

/* All of a rank's definitions fit its first chunk. */
static void define(struct recorder *recorder, int rank, int size)
{
    const struct node *node = recorder->node;
    struct store_stream *stream = &recorder->definitions;
    store_stream_open(stream, &node->file);
    struct store_process process = {.id = stream->id,
                                    .job = 1,
                                    .pid = rank + 1,
                                    .rank = rank,
                                    .size = size,
                                    .state = STORE_EXITED,
                                    .mpi_state = STORE_MPI_FINALIZED,
                                    .started = FIRST_TICK};
    recorder->process = APPEND(node, stream, STORE_PROCESS, process, 0);
    store_append_argument(stream, "", "synthetic");
    for (enum place place = MAIN; place < PLACES; place++) {
        bool is_call = places[place].kind == STORE_KIND_MPI;
        struct store_region region = {.id = STORE_FIRST_DEFINED_REGION + place,
                                      .kind = places[place].kind,
                                      .flags = places[place].flags,
                                      .line = is_call ? 0 : 10 * place};
        store_append_text(stream, STORE_REGION, &region, offsetof(struct store_region, text),
                          places[place].name, is_call ? "" : "synthetic.c");
    }
    struct store_communicator world = {
        .id = WORLD, .handle = WORLD, .origin = STORE_COMM_WORLD, .rank = rank, .size = size};
    APPEND(node, stream, STORE_COMMUNICATOR, world, 0);
}

static void start_block(struct recorder *recorder)
{
    enum { SMALLEST = 1024, LARGEST = 64 << 10 };
    struct store_stream *stream = &recorder->trace;
    store_events_close(&recorder->writer);
    uint32_t depth = 0;
    for (enum place place = recorder->open; place != ROOT; place = places[place].parent)
        depth++;
    store_stream_reserve(stream, SMALLEST);
    size_t room = stream->chunk->size - stream->chunk->used - STORE_CHUNK_TRAILER;
    struct store_events *block = stamped(
        recorder->node, stream,
        store_events_begin(&recorder->writer, stream, MIN(room, LARGEST), recorder->ticks, depth));
    block->sequence = recorder->blocks++;
    for (enum place place = recorder->open; depth; place = places[place].parent)
        block->stack[--depth] = recorder->nodes[place].id.index;
    store_commit(stream, block);
}

void recorder_start(struct recorder *recorder, const struct node *node, int rank, int size,
                    int64_t slices_end)
{
    *recorder = (struct recorder){node, .ticks = FIRST_TICK};
    define(recorder, rank, size);
    store_stream_open(&recorder->tree, &node->file);
    struct store_location location = {.process = recorder->definitions.id,
                                      .started = FIRST_TICK,
                                      .system_id = (uint32_t)rank + 1,
                                      .slice_origin = FIRST_TICK,
                                      .slice_count = SLICES};
    while ((ticks_at(node, slices_end) - FIRST_TICK) >> location.slice_shift >= SLICES)
        location.slice_shift++;
    recorder->location = APPEND(node, &recorder->tree, STORE_LOCATION, location,
                                SLICES * sizeof(struct store_slice));
    recorder->nodes[ROOT].key = STORE_KEY(STORE_TAG_REGION, STORE_REGION_ROOT);
    store_stream_open(&recorder->trace, &node->file);
    struct store_channel channel = {.location = recorder->tree.id};
    APPEND(node, &recorder->trace, STORE_CHANNEL, channel, 0);
}

static void add_to_slices(struct recorder *recorder, uint64_t from, uint64_t until)
{
    struct store_location *location = recorder->location;
    while (from < until) {
        uint64_t index = (from - FIRST_TICK) >> location->slice_shift;
        uint64_t end = MIN(until, FIRST_TICK + ((index + 1) << location->slice_shift));
        struct store_slice *slice = &location->slices[MIN(index, SLICES - 1)];
        *(places[recorder->open].kind == STORE_KIND_MPI ? &slice->mpi : &slice->computing) +=
            end - from;
        from = end;
    }
}

/* Gives the time since the last event to the open place, and makes room for another event. */
static void catch_up(struct recorder *recorder)
{
    if (!store_events_have_room(&recorder->writer))
        start_block(recorder);
    uint64_t ticks = ticks_at(recorder->node, recorder->now);
    recorder->nodes[recorder->open].sum += (int64_t)(ticks - recorder->ticks);
    if (recorder->process->mpi_started && !recorder->process->mpi_stopping)
        add_to_slices(recorder, recorder->ticks, ticks);
    recorder->ticks = ticks;
    recorder->events++;
}

void record_enter(struct recorder *recorder, enum place place)
{
    catch_up(recorder);
    struct store_node *node = &recorder->nodes[place];
    if (!node->visits++) {
        uint32_t index = ++recorder->node_count;
        *node = (struct store_node){
            .parent = recorder->nodes[places[place].parent].id.index,
            .id = {index, index},
            .key = STORE_KEY(STORE_TAG_REGION, STORE_FIRST_DEFINED_REGION + place),
            .visits = 1,
            .min = INT64_MAX};
    }
    if (place == FINALIZE)
        recorder->process->mpi_stopping = recorder->ticks;
    recorder->entered[recorder->open = place] = recorder->ticks;
    store_events_enter(&recorder->writer, node->id.index, 0, recorder->ticks);
}

void record_leave(struct recorder *recorder)
{
    catch_up(recorder);
    struct store_node *node = &recorder->nodes[recorder->open];
    int64_t lasted = (int64_t)(recorder->ticks - recorder->entered[recorder->open]);
    node->min = MIN(node->min, lasted);
    node->max = MAX(node->max, lasted);
    if (recorder->open == INIT)
        recorder->process->mpi_started = recorder->ticks;
    recorder->open = places[recorder->open].parent;
    store_events_leave(&recorder->writer, 0, recorder->ticks);
}

void record_event(struct recorder *recorder, enum store_event_kind kind, const uint64_t *fields,
                  unsigned count)
{
    catch_up(recorder);
    store_events_add(&recorder->writer, kind, fields, count, recorder->ticks);
}

void record_bytes(struct recorder *recorder, int metric, uint64_t bytes)
{
    recorder->bytes[recorder->open][metric] += bytes;
    recorder->messages[recorder->open][metric]++;
}

/* All messages of one call have the same size. */
static void add_cell(struct recorder *recorder, enum place place, int metric)
{
    uint64_t messages = recorder->messages[place][metric], bytes = recorder->bytes[place][metric];
    if (!messages)
        return;
    uint32_t index = ++recorder->node_count;
    struct store_node cell = {
        .parent = recorder->nodes[place].id.index,
        .id = {index, index},
        .key = STORE_CELL_KEY(metric, place == ALLREDUCE ? 0 : store_bucket(bytes / messages)),
        .sum = (int64_t)bytes,
        .visits = messages,
        .min = (int64_t)(bytes / messages),
        .max = (int64_t)(bytes / messages)};
    APPEND(recorder->node, &recorder->tree, STORE_NODE, cell, 0);
}

void recorder_finish(struct recorder *recorder)
{
    for (uint32_t index = 0; index <= recorder->node_count; index++)
        for (enum place place = ROOT; place < PLACES; place++)
            if (recorder->nodes[place].id.index == index && (index || place == ROOT))
                APPEND(recorder->node, &recorder->tree, STORE_NODE, recorder->nodes[place], 0);
    for (enum place place = MAIN; place < PLACES; place++) {
        add_cell(recorder, place, STORE_BYTES_SENT);
        add_cell(recorder, place, STORE_BYTES_RECEIVED);
    }
    struct store_location *location = recorder->location;
    recorder->process->ended = location->ended = location->last = recorder->ticks;
    location->sliced = location->slices_closed = recorder->process->mpi_stopping;
    store_events_close(&recorder->writer);
    store_stream_close(&recorder->definitions);
    store_stream_close(&recorder->tree);
    store_stream_close(&recorder->trace);
}
