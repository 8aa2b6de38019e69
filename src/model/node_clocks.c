/* Gives each node's ticks their length, and places the nodes beside each other. A trace is placed
 * more finely afterwards, by clocks/repair.h. */
#include "model/stored.h"

#include "base/text.h"

#include <math.h>

/* Ranks leave MPI_Init nearly together, and end nearly together after MPI_Finalize. A node that
 * seems late or early at both has a wrong clock. A job that was killed has only the first. */
#define LEAST_OFFSET_S 0.02
#define LEAST_OFFSET_BY_START_S 1.0

struct landmarks {
    double started_s, ended_s; /* a node's earliest; infinite if it has none */
};

/* The rate comes from the monotonic clock. Real time only places the nodes. */
static void read_anchors(struct stored_run *stored)
{
    char boot_id[sizeof stored->files->reader.header.boot_id];
    text_read_file("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
    uint64_t start_ns = UINT64_MAX;
    for (size_t i = 0; i < stored->file_count; i++)
        if (stored->files[i].first.ticks)
            start_ns = MIN(start_ns, stored->files[i].first.real_ns);
    stored->run->start_unix_s = (int64_t)(start_ns / 1000000000);
    for (struct stored_file *file = stored->files; file < stored->files + stored->file_count;
         file++) {
        file->is_local =
            *file->reader.header.boot_id && text_after(boot_id, file->reader.header.boot_id);
        bool has_rate = file->reader.header.clock == STORE_CLOCK_COUNTER &&
                        file->last.ticks > file->first.ticks &&
                        file->last.monotonic_ns > file->first.monotonic_ns;
        file->seconds_per_tick =
            has_rate ? 1e-9 * (double)(file->last.monotonic_ns - file->first.monotonic_ns) /
                           (double)(file->last.ticks - file->first.ticks)
                     : 1e-9;
        file->first_s = 1e-9 * (double)(file->first.real_ns - start_ns);
    }
}

/* By file, the first file of its node, which has several if its copiers overlapped. */
static size_t *find_first_files(const struct stored_run *stored)
{
    size_t *firsts = allocate(stored->file_count, sizeof *firsts);
    AUTO_MAP known = {0};
    for (size_t i = 0; i < stored->file_count; i++) {
        uint32_t *first = stored_define(&known, stored_node_key(&stored->files[i]));
        firsts[i] = *first = *first == MAP_ABSENT ? (uint32_t)i : *first;
    }
    return firsts;
}

/* Those of the largest job, at each node's first file. The caller frees the array. */
static struct landmarks *find_landmarks(const struct stored_run *stored, const size_t *firsts)
{
    struct landmarks *nodes = allocate(stored->file_count, sizeof *nodes);
    for (size_t i = 0; i < stored->file_count; i++)
        nodes[i] = (struct landmarks){INFINITY, INFINITY};
    const struct store_process *largest = NULL;
    ARRAY_EACH (process, stored->processes)
        if (process->record.mpi_started && process->record.size > (largest ? largest->size : 1))
            largest = &process->record;
    ARRAY_EACH (process, stored->processes) {
        const struct store_process *record = &process->record;
        if (!largest || !record->mpi_started || record->job != largest->job ||
            record->size != largest->size || record->mpi_state == STORE_MPI_SAMPLED)
            continue;
        struct landmarks *node = &nodes[firsts[process->file - stored->files]];
        node->started_s = fmin(node->started_s, stored_seconds(process->file, record->mpi_started));
        if (record->mpi_state == STORE_MPI_FINALIZED && record->ended)
            node->ended_s = fmin(node->ended_s, stored_seconds(process->file, record->ended));
    }
    return nodes;
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct landmarks *)left)->started_s,
                   ((const struct landmarks *)right)->started_s);
}

/* How far the node's clock is ahead, as far as both landmarks agree. */
static double offset_of(struct landmarks node, struct landmarks middle)
{
    double at_start = node.started_s - middle.started_s, at_end = node.ended_s - middle.ended_s;
    if (!isfinite(at_start))
        return 0;
    if (!isfinite(at_end))
        return fabs(at_start) >= LEAST_OFFSET_BY_START_S ? at_start : 0;
    double agreed = at_start * at_end <= 0 ? 0 : fabs(at_start) < fabs(at_end) ? at_start : at_end;
    return fabs(agreed) >= LEAST_OFFSET_S ? agreed : 0;
}

static void move_wrong_nodes(struct stored_run *stored)
{
    AUTO_FREE size_t *firsts = find_first_files(stored);
    AUTO_FREE struct landmarks *nodes = find_landmarks(stored, firsts);
    AUTO_ARRAY(struct landmarks) known = {0};
    for (size_t i = 0; i < stored->file_count; i++)
        if (isfinite(nodes[i].started_s))
            ARRAY_PUSH(known, nodes[i]);
    if (known.count < 2)
        return;
    ARRAY_SORT(known, by_start);
    double largest_s = 0, start_s = INFINITY;
    const char *host = NULL;
    for (size_t i = 0; i < stored->file_count; i++) {
        struct stored_file *file = &stored->files[i];
        double offset_s = offset_of(nodes[firsts[i]], known.items[(known.count - 1) / 2]);
        file->first_s -= offset_s;
        if (file->first.ticks)
            start_s = fmin(start_s, file->first_s);
        if (fabs(offset_s) > largest_s) {
            largest_s = fabs(offset_s);
            host = file->reader.header.host;
        }
    }
    if (!host)
        return;
    for (size_t i = 0; i < stored->file_count; i++)
        stored->files[i].first_s -= start_s;
    run_problem(stored->run, "clocks_corrected", -1,
                "the nodes' clocks disagreed: going by the start and the end of MPI, Stave moved "
                "nodes by up to %.3g s (%s)",
                largest_s, host);
}

void stored_set_clocks(struct stored_run *stored, bool as_recorded)
{
    read_anchors(stored);
    if (!as_recorded)
        move_wrong_nodes(stored);
    for (struct stored_file *file = stored->files; file < stored->files + stored->file_count;
         file++) {
        double tick_length = ldexp(file->seconds_per_tick * PICOSECONDS, TICK_LENGTH_SHIFT);
        file->scale = (struct tick_scale){file->first.ticks, time_from_seconds(file->first_s),
                                          llrint(fmin(tick_length, 0x1p62))};
    }
}
