#include "analysis/findings/loads.h"

#include "model/rows.h"

#include <math.h>

enum { MOST_COLUMNS = 48 };

/* A rank's time on each path that is work. A team takes as long as its slowest thread. */
struct rank_work {
    double *by_path, *own;
    ARRAY(uint32_t) paths; /* that have any */
};

static struct rank_work rank_work_new(const struct run *run)
{
    double *seconds = allocate(2 * run->paths.count, sizeof *seconds);
    return (struct rank_work){seconds, seconds + run->paths.count};
}

static void rank_work_free(struct rank_work *work)
{
    free(work->by_path);
    free(work->paths.items);
}
#define AUTO_RANK_WORK CLEANUP(rank_work_free) struct rank_work

static void add_thread(struct rank_work *work, const struct inquiry *inquiry,
                       const struct location *thread)
{
    ROWS_EACH (row, thread) {
        if (answerable_region(inquiry, row->path) == NOT_WORK || !(row->exclusive_s > 0))
            continue;
        uint32_t path = inquiry->answerable[row->path];
        if (!work->by_path[path])
            *ARRAY_APPEND(work->paths) = path;
        work->own[path] += row->exclusive_s;
        work->by_path[path] = MAX(work->by_path[path], work->own[path]);
    }
    ROWS_EACH (row, thread)
        if (inquiry->answerable[row->path] != NOT_WORK)
            work->own[inquiry->answerable[row->path]] = 0;
}

static void read_rank(struct rank_work *work, const struct inquiry *inquiry, size_t rank)
{
    ARRAY_EACH (path, work->paths)
        work->by_path[*path] = 0;
    work->paths.count = 0;
    const struct location *speaker = inquiry->analysis->balance.ranks.items[rank].thread;
    const struct thread_time *threads = inquiry->analysis->threading.threads.items;
    size_t count = inquiry->analysis->threading.threads.count;
    add_thread(work, inquiry, speaker);
    for (size_t i = BISECT(k, count, threads[k].location->process < speaker->process);
         i < count && threads[i].location->process == speaker->process; i++)
        if (threads[i].parallel_s > 0 && threads[i].location != speaker)
            add_thread(work, inquiry, threads[i].location);
}

void load_summarise(struct load *load, size_t count)
{
    load->mean_s = 0;
    for (size_t i = 0; i < count; i++) {
        load->mean_s += load->seconds[i] / (double)count;
        load->busiest = load->seconds[i] > load->seconds[load->busiest] ? i : load->busiest;
        load->idlest = load->seconds[i] <= load->seconds[load->idlest] ? i : load->idlest;
    }
}

double load_correlation(const struct load *a, const struct load *b, size_t count)
{
    double both = 0, first = 0, second = 0;
    for (size_t i = 0; i < count; i++) {
        double x = a->seconds[i] - a->mean_s, y = b->seconds[i] - b->mean_s;
        both += x * y;
        first += x * x;
        second += y * y;
    }
    return first > 0 && second > 0 ? both / sqrt(first * second) : 0;
}

static int by_falling_peak(const void *left, const void *right, void *peaks)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(((const double *)peaks)[b], ((const double *)peaks)[a]);
    return order ? order : COMPARE(a, b);
}

void gather_loads(const struct inquiry *inquiry, struct loads *loads)
{
    const struct balance *balance = &inquiry->analysis->balance;
    const struct run *run = inquiry->run;
    size_t count = run->regions.count;
    AUTO_FREE double *peaks = allocate(count, sizeof *peaks);
    AUTO_FREE uint32_t *order = allocate(count, sizeof *order);
    AUTO_FREE double **columns = allocate(count, sizeof *columns);
    for (uint32_t path = 0; path < run->paths.count; path++)
        if (answerable_region(inquiry, path) != NOT_WORK)
            peaks[answerable_region(inquiry, path)] +=
                inquiry->analysis->profile.paths[path].rank_max_s;
    for (uint32_t region = 0; region < count; region++)
        order[region] = region;
    qsort_r(order, count, sizeof *order, by_falling_peak, peaks);
    loads->rank_count = balance->ranks.count;
    for (size_t i = 0; i < MIN(count, MOST_COLUMNS) && peaks[order[i]] > 0; i++) {
        columns[order[i]] = allocate(loads->rank_count, sizeof(double));
        ARRAY_PUSH(loads->regions, (struct load){order[i], columns[order[i]]});
    }
    AUTO_RANK_WORK work = rank_work_new(run);
    ARRAY_EACH (i, balance->by_rank) {
        read_rank(&work, inquiry, *i);
        ARRAY_EACH (path, work.paths)
            if (columns[run->paths.items[*path].region])
                columns[run->paths.items[*path].region][*i] += work.by_path[*path];
    }
    ARRAY_EACH (load, loads->regions)
        load_summarise(load, loads->rank_count);
}

void loads_free(struct loads *loads)
{
    ARRAY_EACH (load, loads->regions)
        free(load->seconds);
    free(loads->regions.items);
}

struct load load_of_subtree(const struct inquiry *inquiry, uint32_t top)
{
    const struct run *run = inquiry->run;
    size_t count = inquiry->analysis->balance.ranks.count;
    AUTO_FREE bool *inside = allocate(run->paths.count, sizeof *inside);
    for (uint32_t path = top; path < run->paths.count; path++)
        inside[path] = path == top || inside[run->paths.items[path].parent];
    struct load load = {.seconds = allocate(count, sizeof(double))};
    AUTO_RANK_WORK work = rank_work_new(run);
    ARRAY_EACH (i, inquiry->analysis->balance.by_rank) {
        read_rank(&work, inquiry, *i);
        ARRAY_EACH (path, work.paths)
            load.seconds[*i] += inside[*path] ? work.by_path[*path] : 0;
    }
    return load;
}

uint32_t largest_path(const struct inquiry *inquiry, size_t rank, uint32_t region)
{
    AUTO_RANK_WORK work = rank_work_new(inquiry->run);
    read_rank(&work, inquiry, rank);
    uint32_t largest = ROOT_PATH;
    ARRAY_EACH (path, work.paths)
        if (inquiry->run->paths.items[*path].region == region &&
            (!largest || work.by_path[*path] > work.by_path[largest]))
            largest = *path;
    return largest;
}
