/* Finds the calls, code and ranks that hold most of some time. */
#include "analysis/findings/inquiry.h"

#include "model/rows.h"

#include <math.h>

void spot_take_ranks(struct spot *spot, const struct run *run, const double *by_process)
{
    double most_s = 0, sum_s = 0;
    for (size_t i = 0; i < run->processes.count; i++)
        most_s = fmax(most_s, by_process[i]);
    for (size_t i = 0; i < run->processes.count && most_s > 0; i++) {
        if (by_process[i] < most_s / 2)
            continue;
        rank_set_add(&spot->ranks, run->processes.items[i].rank, run->processes.items[i].rank);
        sum_s += by_process[i];
    }
    spot->seconds = sum_s / (double)MAX(rank_set_size(&spot->ranks), 1);
}

static bool is_among(const struct cell *cell, enum quantity first, enum quantity last)
{
    return cell->quantity >= first && cell->quantity <= last;
}

static int rank_at(const struct run *run, uint32_t location)
{
    return run->processes.items[run->locations.items[location].process].rank;
}

struct spot spot_of_waits(const struct inquiry *inquiry, enum quantity first, enum quantity last,
                          uint32_t path, const struct rank_set *ranks, double *total_s,
                          const char **kind)
{
    const struct run *run = inquiry->run;
    AUTO_MAP index = {0};
    AUTO_ARRAY(double) calls = {0};
    struct spot spot = {0};
    double sum_s = 0, most_s = 0, by_quantity[QUANTITY_COUNT] = {0};
    ARRAY_EACH (cell, inquiry->diagnosis->cells) {
        if (!is_among(cell, first, last) || (path != ROOT_PATH && cell->path != path) ||
            (ranks && !rank_set_has(ranks, rank_at(run, cell->location))))
            continue;
        uint32_t key[] = {cell->path, cell->site};
        double call_s = *MAP_ITEM(&index, calls, key, sizeof key, 0) += cell->value;
        sum_s += cell->value;
        if (call_s > most_s) {
            most_s = call_s;
            spot = (struct spot){cell->path, cell->site};
        }
    }
    AUTO_FREE double *by_process = allocate(run->processes.count, sizeof *by_process);
    enum quantity largest = first;
    ARRAY_EACH (cell, inquiry->diagnosis->cells) {
        if (!is_among(cell, first, last) || cell->path != spot.path || cell->site != spot.site ||
            (ranks && !rank_set_has(ranks, rank_at(run, cell->location))))
            continue;
        by_process[run->locations.items[cell->location].process] += cell->value;
        by_quantity[cell->quantity] += cell->value;
        largest = by_quantity[cell->quantity] > by_quantity[largest] ? cell->quantity : largest;
    }
    spot_take_ranks(&spot, run, by_process);
    if (total_s)
        *total_s = sum_s;
    if (kind)
        *kind = most_s > 0 ? quantities[largest].kind : NULL;
    return spot;
}

struct spot spot_of_longest_call(const struct inquiry *inquiry, const struct rank_time *time)
{
    AUTO_MAP index = {0};
    AUTO_ARRAY(struct spot) calls = {0};
    struct spot longest = {.seconds = time->early_s};
    ROWS_EACH (row, time->thread) {
        if (thread_state_on(&inquiry->analysis->profile, row->path) != THREAD_IN_MPI)
            continue;
        uint32_t key[] = {row->path, row->site};
        struct spot *call =
            MAP_ITEM(&index, calls, key, sizeof key, (struct spot){row->path, row->site});
        call->visits += (double)row->visits;
        call->seconds += row->exclusive_s;
        if (call->seconds > longest.seconds)
            longest = *call;
    }
    VALUES_EACH (value, time->thread)
        if (value->path == longest.path && value->site == longest.site &&
            value->metric <= STORE_BYTES_WRITTEN)
            longest.bytes += value->sum;
    rank_set_add(&longest.ranks, time->rank, time->rank);
    return longest;
}

static bool is_in_mpi(const struct blame *blame)
{
    return blame->wait >= WAIT_LATE_SENDER && blame->wait <= WAIT_PROGRESS_TRANSFER;
}

static double cost_of(const struct blame *blame)
{
    return blame->short_term_s + blame->long_term_s;
}

/* From the waits that the members caused, on any path if `path` is the root. */
static void follow_blames(const struct inquiry *inquiry, const bool *members, uint32_t path,
                          struct finding *finding)
{
    AUTO_FREE double *by_path = allocate(inquiry->run->paths.count, sizeof *by_path);
    uint32_t worst = ROOT_PATH;
    ARRAY_EACH (blame, inquiry->diagnosis->blames) {
        uint32_t region = answerable_region(inquiry, blame->path);
        if (!is_in_mpi(blame) || region == NOT_WORK || (members && !members[region]) ||
            (path != ROOT_PATH && inquiry->answerable[blame->path] != path))
            continue;
        finding->waiting_s += cost_of(blame);
        finding->chained_s += blame->long_term_s;
        by_path[blame->wait_path] += cost_of(blame);
        worst = by_path[blame->wait_path] > by_path[worst] ? blame->wait_path : worst;
    }
    const struct rank_set *waiters =
        finding->others.ranks.spans.count ? &finding->others.ranks : NULL;
    finding->symptom = spot_of_waits(inquiry, WAIT_LATE_SENDER, WAIT_PROGRESS_TRANSFER, worst,
                                     waiters, NULL, &finding->wait);
}

void trace_symptom(const struct inquiry *inquiry, const bool *members, struct finding *finding)
{
    follow_blames(inquiry, members, ROOT_PATH, finding);
}

void trace_chains(const struct inquiry *inquiry, struct finding *finding)
{
    /* Two ranks that take turns pass nothing on, so direct waits count a little too. */
    const double direct_weight = 0.1;
    const struct run *run = inquiry->run;
    AUTO_FREE double *by_path = allocate(run->paths.count, sizeof *by_path);
    AUTO_FREE double *by_process = allocate(run->processes.count, sizeof *by_process);
    uint32_t worst = ROOT_PATH;
    ARRAY_EACH (blame, inquiry->diagnosis->blames) {
        uint32_t region = answerable_region(inquiry, blame->path);
        if (!is_in_mpi(blame) || region == NOT_WORK || !is_nameable(run, region))
            continue;
        uint32_t path = inquiry->answerable[blame->path];
        by_path[path] += blame->long_term_s + direct_weight * blame->short_term_s;
        worst = by_path[path] > by_path[worst] ? path : worst;
    }
    ARRAY_EACH (blame, inquiry->diagnosis->blames)
        if (is_in_mpi(blame) && inquiry->answerable[blame->path] == worst)
            by_process[run->locations.items[blame->location].process] += cost_of(blame);
    finding->cause.path = worst;
    spot_take_ranks(&finding->cause, run, by_process);
    follow_blames(inquiry, NULL, worst, finding);
}

double *costs_by_region(const struct inquiry *inquiry)
{
    double *costs = allocate(inquiry->run->regions.count, sizeof *costs);
    ARRAY_EACH (blame, inquiry->diagnosis->blames) {
        uint32_t region = answerable_region(inquiry, blame->path);
        if (is_in_mpi(blame) && region != NOT_WORK)
            costs[region] += cost_of(blame);
    }
    return costs;
}

double waiting_without_cause(const struct inquiry *inquiry)
{
    double seconds = 0;
    ARRAY_EACH (cell, inquiry->diagnosis->cells)
        if (is_among(cell, WAIT_LATE_SENDER, WAIT_LATE_COMPLETE) && cell->quantity != WAIT_FINALIZE)
            seconds += cell->value;
    ARRAY_EACH (blame, inquiry->diagnosis->blames)
        seconds -= is_in_mpi(blame) ? cost_of(blame) : 0;
    return fmax(seconds, 0);
}

struct spot spot_of_costs(const struct inquiry *inquiry, uint32_t region)
{
    const struct run *run = inquiry->run;
    AUTO_FREE double *by_path = allocate(run->paths.count, sizeof *by_path);
    AUTO_FREE double *by_process = allocate(run->processes.count, sizeof *by_process);
    struct spot spot = {0};
    ARRAY_EACH (blame, inquiry->diagnosis->blames) {
        if (!is_in_mpi(blame) || answerable_region(inquiry, blame->path) != region)
            continue;
        uint32_t path = inquiry->answerable[blame->path];
        by_path[path] += cost_of(blame);
        by_process[run->locations.items[blame->location].process] += cost_of(blame);
        if (by_path[path] > by_path[spot.path] && is_nameable(run, region))
            spot.path = path;
    }
    spot_take_ranks(&spot, run, by_process);
    return spot;
}
