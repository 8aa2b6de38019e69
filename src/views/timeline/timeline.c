/* The pass over the events. */
#include "views/timeline/timeline.h"

#include "base/progress.h"
#include "model/rows.h"
#include "model/trace/cursor.h"
#include "model/trace/extent.h"
#include "views/timeline/crew.h"
#include "views/timeline/stretches.h"

#include <math.h>

/* Fewer are indexed in a moment. */
enum { FEWEST_EVENTS_KEPT = 200000 };

bool run_has_timeline(const struct run *run)
{
    ARRAY_EACH (location, run->locations)
        if (run->trace ? location->events : location->moments.count)
            return true;
    return false;
}

struct pass {
    struct timeline *timeline;
    struct stretcher calls;
    struct track_writer amounts;
};

static void add_amount(struct pass *pass, int64_t time, enum curve curve, double amount)
{
    track_add(&pass->amounts, &(struct item){time, time, curve, amount});
    index_add_to_curve(&pass->timeline->events, curve, time, time, amount);
}

static void add_value(struct pass *pass, const struct event *event)
{
    if (event->metric >= MOST_CURVE_METRICS || !isfinite(event->value))
        return;
    add_amount(pass, event->time, CURVE_METRICS + 2 * event->metric, event->value);
    add_amount(pass, event->time, CURVE_METRICS + 2 * event->metric + 1, 1);
}

static void follow(struct pass *pass, const struct event *event)
{
    struct timeline *timeline = pass->timeline;
    int64_t since = pass->calls.since;
    switch (event->kind) {
    case EVENT_ENTER:
    case EVENT_LEAVE:
        if (timeline->is_mpi[pass->calls.open])
            index_add_to_curve(&timeline->events, CURVE_MPI, since, event->time,
                               (double)(event->time - since));
        stretcher_turn(&pass->calls, event);
        break;
    case EVENT_SAMPLE:
        stretcher_sample(&pass->calls, event);
        break;
    case EVENT_METRIC:
        add_value(pass, event);
        break;
    case EVENT_SEND:
    case EVENT_COLLECTIVE_END:
    case EVENT_TRANSFER:
        if (event->bytes)
            add_amount(pass, event->time, CURVE_BYTES, (double)event->bytes);
        break;
    default:
        break;
    }
}

static void index_location(void *context, struct crew *crew, uint32_t number)
{
    enum { REPORTED_EVERY = 1 << 16 };
    struct timeline *timeline = context;
    const struct run *run = timeline->run;
    const struct location *location = &run->locations.items[number];
    struct track_file *file = &timeline->events.file;
    struct track *tracks = timeline->events.tracks[number];
    int64_t start = run->trace ? location->coverage.from : time_from_seconds(location->start_s);
    /* Between its pieces of work a stream is idle, and not in the functions that launched them. */
    AUTO_FREE bool *none =
        location_is_thread(location) ? NULL : allocate(run->paths.count, sizeof *none);
    struct pass pass = {
        timeline,
        {run, none ? none : timeline->runs_own_code, {file, TRACK_CALLS}, start, start},
        {file, TRACK_AMOUNTS}};
    if (!run->trace && !location_is_thread(location))
        return;
    if (!run->trace) {
        tracks[TRACK_CALLS] = stretch_moments(&pass.calls, location);
        return;
    }
    AUTO_CURSOR cursor;
    cursor_open(&cursor, run, number);
    uint64_t count = 0;
    for (const struct event *event; (event = cursor_next(&cursor));) {
        follow(&pass, event);
        if (UNLIKELY(++count % REPORTED_EVERY == 0))
            crew_progress(crew, REPORTED_EVERY);
    }
    crew_progress(crew, count % REPORTED_EVERY);
    tracks[TRACK_CALLS] = stretcher_finish(&pass.calls, location->coverage.until);
    tracks[TRACK_AMOUNTS] = track_finish(&pass.amounts);
}

static struct error *index_events(struct timeline *timeline, bool may_fork)
{
    size_t workers = may_fork ? crew_size(timeline->event_count, timeline->events.locations) : 1;
    progress_start("Indexing the time line", timeline->event_count);
    struct error *error = crew_fill(&timeline->events, workers, index_location, timeline);
    progress_end();
    TRY(error);
    TRY(index_finish(&timeline->events));
    return index_adopt(&timeline->events);
}

static void classify_paths(struct timeline *timeline)
{
    const struct run *run = timeline->run;
    timeline->is_overhead = allocate(run->paths.count, sizeof(bool));
    timeline->is_mpi = allocate(run->paths.count, sizeof(bool));
    timeline->is_measured = allocate(run->paths.count, sizeof(bool));
    timeline->runs_own_code = allocate(run->paths.count, sizeof(bool));
    timeline->runs_own_code[ROOT_PATH] = true;
    for (size_t i = 0; run->trace && i < run->locations.count; i++)
        ROWS_EACH (row, &run->locations.items[i])
            timeline->is_measured[row->path] |= !row->sampled && row->visits;
    for (uint32_t path = 1; path < run->paths.count; path++) {
        const struct region *region = run_path_region(run, path);
        timeline->runs_own_code[path] =
            region->kind <= STORE_KIND_USER || region->flags & STORE_REGION_BODY;
        timeline->is_mpi[path] = region->kind == STORE_KIND_MPI;
        timeline->is_overhead[path] =
            timeline->is_mpi[path] ||
            region->flags & (STORE_REGION_BARRIER | STORE_REGION_LOCK | STORE_REGION_IDLE |
                             STORE_REGION_AWAITS_DEVICE);
    }
}

struct error *timeline_open(struct timeline *timeline, const struct run *run, bool keep)
{
    struct trace_extent extent = trace_extent(run);
    *timeline = (struct timeline){run, extent.from, extent.until, run->trace};

    ARRAY_EACH (location, run->locations) {
        timeline->event_count += run->trace ? location->events : 0;
        if (!run->trace && location->end_s > 0)
            timeline->until = MAX(timeline->until, time_from_seconds(location->end_s));
    }
    timeline->from = MIN(MAX(timeline->from, -LATEST_TIME), LATEST_TIME - 1);
    timeline->until = MIN(MAX(timeline->until, timeline->from + 1), LATEST_TIME);
    keep &= timeline->event_count >= FEWEST_EVENTS_KEPT;
    classify_paths(timeline);
    TRY(index_open(&timeline->events, run, "events", timeline->from, timeline->until, keep));
    return index_open(&timeline->analysis, run, "analysis", timeline->from, timeline->until, keep);
}

struct error *timeline_index(struct timeline *timeline, bool may_fork)
{
    if (!timeline->events.is_whole)
        TRY(index_events(timeline, may_fork));
    timeline_find_groups(timeline);
    return NULL;
}

void timeline_close(struct timeline *timeline)
{
    timeline_stop_listening(timeline);
    index_close(&timeline->events);
    index_close(&timeline->analysis);
    ARRAY_EACH (group, timeline->groups) {
        free(group->processes.items);
        free(group->examples.items);
    }
    free(timeline->groups.items);
    free(timeline->is_overhead);
    free(timeline->is_mpi);
    free(timeline->runs_own_code);
    free(timeline->is_measured);
    *timeline = (struct timeline){0};
}
