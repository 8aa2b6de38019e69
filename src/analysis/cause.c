#include "analysis/cause.h"

#include "model/python.h"
#include "model/rows.h"

/* Naming something that explains less of the gap than this would mislead. */
#define LEAST_OWN_SHARE 0.3
#define LEAST_SUBTREE_SHARE 0.6

struct pair {
    double busy_s, idle_s;
};

static double excess(struct pair pair)
{
    return pair.busy_s - pair.idle_s;
}

static bool is_work(const struct region *region)
{
    return region->kind != STORE_KIND_MPI &&
           !(region->flags & (STORE_REGION_BARRIER | STORE_REGION_LOCK | STORE_REGION_IDLE));
}

static void add(struct pair *to, struct pair more)
{
    to->busy_s += more.busy_s;
    to->idle_s += more.idle_s;
}

/* The function with the largest excess of its own, on its largest path. */
static struct cause single_function(const struct run *run, const struct pair *paths, double gap_s)
{
    AUTO_FREE struct pair *regions = allocate(run->regions.count, sizeof *regions);
    for (uint32_t path = 1; path < run->paths.count; path++)
        add(&regions[run->paths.items[path].region], paths[path]);
    uint32_t best = 0;
    for (uint32_t region = 1; region < run->regions.count; region++)
        if (run->regions.items[region].kind != STORE_KIND_OTHER &&
            excess(regions[region]) > excess(regions[best]))
            best = region;
    struct cause cause = {ROOT_PATH, regions[best].busy_s, regions[best].idle_s};
    for (uint32_t path = 1;
         best && excess(regions[best]) >= LEAST_OWN_SHARE * gap_s && path < run->paths.count;
         path++)
        if (run->paths.items[path].region == best &&
            (!cause.path || excess(paths[path]) > excess(paths[cause.path])))
            cause.path = path;
    return cause;
}

/* The excess may be spread over many callees. The whole program is no answer, though. */
static struct cause deepest_subtree(const struct run *run, struct pair *paths, double gap_s)
{
    struct cause cause = {ROOT_PATH};
    for (uint32_t path = (uint32_t)run->paths.count - 1; path; path--) {
        const struct path *here = &run->paths.items[path];
        add(&paths[here->parent], paths[path]);
        if (excess(paths[path]) >= LEAST_SUBTREE_SHARE * gap_s &&
            here->depth > MAX(run->paths.items[cause.path].depth, 1) &&
            run_path_region(run, path)->kind != STORE_KIND_OTHER)
            cause = (struct cause){path, paths[path].busy_s, paths[path].idle_s};
    }
    return cause;
}

/* What a Python program can change is its own functions, and compiled code that has its source. */
static bool serves_python(const struct run *run, const struct region *region, uint32_t caller)
{
    return caller != NOT_WORK && region->kind == STORE_KIND_FUNCTION &&
           (region_is_python(region) ? !region_is_programs_python(region) : !region->file) &&
           region_is_programs_python(run_path_region(run, caller));
}

uint32_t *answerable_paths(const struct run *run)
{
    uint32_t *answerable = allocate(run->paths.count, sizeof *answerable);
    for (uint32_t path = 1; path < run->paths.count; path++) {
        const struct region *region = run_path_region(run, path);
        uint32_t caller = answerable[run->paths.items[path].parent];
        bool serves = is_system_library(region->library) || serves_python(run, region, caller);
        answerable[path] = !is_work(region) ? NOT_WORK : serves ? caller : path;
    }
    return answerable;
}

static struct cause judge(const struct run *run, struct pair *paths)
{
    AUTO_FREE uint32_t *answerable = answerable_paths(run);
    for (uint32_t path = 1; path < run->paths.count; path++) {
        if (answerable[path] == path)
            continue;
        if (answerable[path] != NOT_WORK)
            add(&paths[answerable[path]], paths[path]);
        paths[path] = (struct pair){0};
    }
    double gap_s = 0;
    for (uint32_t path = 0; path < run->paths.count; path++)
        gap_s += excess(paths[path]);
    if (gap_s <= 0)
        return (struct cause){ROOT_PATH};
    struct cause cause = single_function(run, paths, gap_s);
    return cause.path ? cause : deepest_subtree(run, paths, gap_s);
}

/* Without the time for which the thread was descheduled, which is no code's fault. */
static double own_time(const struct location *thread, const struct row *row)
{
    double descheduled = thread->queue_known && thread->off_cpu_s > 0
                             ? MIN(thread->queued_s / thread->off_cpu_s, 1)
                             : 0;
    return row->exclusive_s - descheduled * row->off_cpu_s;
}

struct cause cause_in_totals(const struct run *run, const bool *within, const struct location *busy,
                             const struct location *idle)
{
    AUTO_FREE struct pair *paths = allocate(run->paths.count, sizeof *paths);
    ROWS_EACH (row, busy)
        paths[row->path].busy_s += !within || within[row->path] ? own_time(busy, row) : 0;
    ROWS_EACH (row, idle)
        paths[row->path].idle_s += !within || within[row->path] ? own_time(idle, row) : 0;
    return judge(run, paths);
}

static bool is_between(const struct moment *moment, double from_s, double to_s)
{
    return time_seconds(moment->time) >= from_s && time_seconds(moment->time) < to_s;
}

struct cause cause_in_period(const struct run *run, const struct location *busy,
                             const struct location *idle, double from_s, double to_s)
{
    AUTO_FREE struct pair *paths = allocate(run->paths.count, sizeof *paths);
    ARRAY_EACH (moment, busy->moments)
        paths[moment->path].busy_s += is_between(moment, from_s, to_s) ? moment->weight_s : 0;
    ARRAY_EACH (moment, idle->moments)
        paths[moment->path].idle_s += is_between(moment, from_s, to_s) ? moment->weight_s : 0;
    return judge(run, paths);
}
