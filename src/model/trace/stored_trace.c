/* Notes, while a run loads, what reading its trace will need. */
#include "model/trace/stored_trace.h"

#include "model/trees.h"

#include <math.h>
#include <unistd.h>

void trace_ids_free(struct trace_ids *ids)
{
    id_map_free(&ids->communicators);
    id_map_free(&ids->windows);
    id_map_free(&ids->groups);
    id_map_free(&ids->metrics);
}

static void free_trace(struct trace_source *source)
{
    struct stored_trace *trace = (struct stored_trace *)source;
    ARRAY_EACH (file, trace->files)
        if (file->fd > 0)
            close(file->fd);
    ARRAY_EACH (ids, trace->ids)
        trace_ids_free(ids);
    ARRAY_EACH (location, trace->locations) {
        free(location->blocks.items);
        free(location->nodes.items);
        free(location->samples.items);
        free(location->readings.items);
    }
    free(trace->files.items);
    free(trace->ids.items);
    free(trace->locations.items);
    free(trace);
}

void stored_start_trace(struct stored_run *stored)
{
    const struct stored_file *files = stored->files, *end = files + stored->file_count;
    struct stored_trace *trace = stored->trace = allocate(1, sizeof *trace);
    *trace = (struct stored_trace){{stored_trace_open, free_trace}, stored->run};
    stored->run->trace = &trace->source;
    for (const struct stored_file *file = files; file < end; file++)
        ARRAY_PUSH(
            trace->files,
            (struct traced_file){arena_copy(&stored->run->arena, file->reader.path), file->scale});
}

struct trace_ids *stored_trace_ids(struct stored_run *stored, const struct stored_process *process)
{
    if (!stored->trace)
        return NULL;
    ARRAY_EXTEND(stored->trace->ids, process->index + 1);
    return &stored->trace->ids.items[process->index];
}

struct traced_location *stored_trace_location(struct stored_run *stored,
                                              const struct stored_process *process,
                                              struct location *location, uint64_t started,
                                              uint64_t end)
{
    struct stored_trace *trace = stored->trace;
    if (!trace)
        return NULL;
    stored_trace_ids(stored, process);
    const struct store_trace *state = &process->file->reader.header.trace;
    const struct process *owner = &stored->run->processes.items[process->index];
    bool stopped = state->stopped && state->stopped < end;
    struct traced_location *traced = ARRAY_ADD(trace->locations);
    *traced = (struct traced_location){
        .file = (uint32_t)(process->file - stored->files),
        .process = process->index,
        .rank = owner->rank,
        .from = MIN(MAX(started, state->overwritten), end),
        .until = stopped ? MAX(state->stopped, started) : end,
        .starts_late = state->overwritten >= started,
        .ends_in_order = !stopped && (location->ended || owner->outcome == PROCESS_FINISHED),
        /* A process on another node may be alive, for all that can be seen from here. */
        .may_go_on = stopped || (!location->ended && owner->outcome != PROCESS_FINISHED),
    };
    const struct traced_file *file = &trace->files.items[traced->file];
    /* Only damage gives times that overflow. */
    if (!(fabs(stored_seconds(process->file, traced->from)) +
              fabs(stored_seconds(process->file, traced->until)) <
          time_seconds(TIME_NEVER) / 2))
        traced->from = traced->until = file->scale.origin_ticks;
    traced->from = MIN(traced->from, traced->until);
    location->coverage =
        (struct coverage){time_of_tick(&file->scale, traced->from),
                          time_of_tick(&file->scale, traced->until), traced->starts_late,
                          !stopped       ? TRACE_WHOLE
                          : state->error ? TRACE_DISK_FULL
                                         : TRACE_AT_LIMIT};
    return traced;
}

void stored_trace_add_block(struct traced_location *traced, struct location *location,
                            const struct store_cursor *cursor, const struct store_events *block)
{
    struct store_events now = {.published = OBSERVE(block->published)};
    uint64_t last = OBSERVE(block->last);
    if (block->first > traced->until)
        return;
    ARRAY_PUSH(traced->blocks,
               (struct traced_block){(uint64_t)((const char *)block - cursor->reader->bytes),
                                     block->first, block->sequence, now.used, block->depth});
    /* A block before the covered interval still says what is open at its start. */
    location->events += last && last < traced->from ? 0 : now.count;
    location->coverage.bytes += sizeof(struct store_chunk) + sizeof(struct store_channel) +
                                store_events_prefix(block->depth) + now.used;
}

static int by_sequence(const void *left, const void *right)
{
    return COMPARE(((const struct traced_block *)left)->sequence,
                   ((const struct traced_block *)right)->sequence);
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct moment *)left)->time, ((const struct moment *)right)->time);
}

void stored_trace_finish_location(struct traced_location *traced, const struct tree *tree,
                                  struct location *location)
{
    ARRAY_SORT(traced->blocks, by_sequence);
    ARRAY_EXTEND(traced->nodes, tree->nodes.count);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct node *node = &tree->nodes.items[i];
        traced->nodes.items[i] =
            (struct traced_node){node->path, node->site, node_has_visits(node)};
    }
    if (tree->last_pause && location->coverage.end == TRACE_WHOLE) {
        traced->last_pause = tree->last_pause;
        ARRAY_PUSH(traced->nodes, (struct traced_node){tree->last_pause_path, UNKNOWN_SITE, true});
        location->events += 2;
    }
    /* A copy, since a cut or a clock repair changes the location's. */
    ARRAY_EACH (moment, location->moments)
        if (moment->time >= location->coverage.from && moment->time < location->coverage.until)
            ARRAY_PUSH(traced->samples, *moment);
    ARRAY_SORT(traced->samples, by_time);
    location->events += traced->samples.count;
}
