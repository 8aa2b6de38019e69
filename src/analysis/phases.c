/* The load balance of each phase that the program marked. */
#include "analysis/balance.h"

#include "model/rows.h"

#include <math.h>

struct phase_time {
    double computing_s, mpi_s;
};

struct phases {
    const struct run *run;
    uint32_t *number;    /* by region: its place among the phases, plus 1 */
    uint32_t *enclosing; /* by path: the innermost path of a phase, itself included */
    ARRAY(struct phase_balance) results;
    struct phase_time *times; /* of the current rank */
};

static void find_phases(struct phases *phases, const struct profile *profile)
{
    const struct run *run = phases->run;
    for (uint32_t path = 1; path < run->paths.count; path++) {
        uint32_t region = run->paths.items[path].region,
                 outer = phases->enclosing[run->paths.items[path].parent];
        bool is_new =
            run->regions.items[region].flags & STORE_REGION_PHASE && profile->paths[path].seen;
        for (uint32_t each = outer; is_new && each;
             each = phases->enclosing[run->paths.items[each].parent])
            is_new = run->paths.items[each].region != region;
        phases->enclosing[path] = is_new ? path : outer;
        if (is_new && !phases->number[region]) {
            ARRAY_PUSH(phases->results, (struct phase_balance){region});
            phases->number[region] = (uint32_t)phases->results.count;
        }
    }
}

static void add_row(struct phases *phases, const struct row *row)
{
    const struct run *run = phases->run;
    enum store_region_kind kind = run_path_region(run, row->path)->kind;
    for (uint32_t path = phases->enclosing[row->path]; path && kind != STORE_KIND_OTHER;
         path = phases->enclosing[run->paths.items[path].parent]) {
        struct phase_time *time = &phases->times[phases->number[run->paths.items[path].region] - 1];
        *(kind == STORE_KIND_MPI ? &time->mpi_s : &time->computing_s) += row->exclusive_s;
    }
}

static void end_rank(struct phases *phases, int rank, double rank_count)
{
    struct phase_time *time = phases->times;
    ARRAY_EACH (result, phases->results) {
        result->longest_s = fmax(result->longest_s, time->computing_s + time->mpi_s);
        result->mean_computing_s += time->computing_s / rank_count;
        result->mean_mpi_s += time->mpi_s / rank_count;
        if (time->computing_s > result->max_computing_s) {
            result->max_computing_s = time->computing_s;
            result->busiest_rank = rank;
        }
        *time++ = (struct phase_time){0};
    }
}

struct phase_balance *balance_of_phases(const struct profile *profile, size_t *count)
{
    const struct run *run = profile->run;
    AUTO_FREE uint32_t *number = allocate(run->regions.count, sizeof *number);
    AUTO_FREE uint32_t *enclosing = allocate(run->paths.count, sizeof *enclosing);
    struct phases phases = {run, number, enclosing};
    find_phases(&phases, profile);
    AUTO_FREE struct phase_time *times = phases.times =
        allocate(phases.results.count, sizeof *times);
    double rank_count = (double)rank_set_size(&profile->ranks);
    ARRAY_EACH (location, run->locations) {
        const struct process *process = &run->processes.items[location->process];
        if (!phases.results.count || !profile_includes(profile, process))
            continue;
        ROWS_EACH (row, location)
            if (location_is_thread(location))
                add_row(&phases, row);
        if (location + 1 == run->locations.items + run->locations.count ||
            run->processes.items[location[1].process].rank != process->rank)
            end_rank(&phases, process->rank, rank_count);
    }
    *count = phases.results.count;
    return phases.results.items;
}
