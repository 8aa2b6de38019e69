/* Regions in which a derived metric is on the wrong side of the bound that its definition gives. */
#include "analysis/counts.h"
#include "analysis/findings/inquiry.h"

#include "model/rows.h"

#include <math.h>

static double lost_share(const struct counts *counts, uint32_t region,
                         const struct derived *derived, double value)
{
    double bound = derived_broken_bound(derived, value);
    if (isnan(bound))
        return 0;
    double loss =
        counts_derive(counts, counts_of_region(counts, region), derived->loss, value).value;
    if (isnan(loss))
        loss = value < bound ? 1 - value / bound : 1 - bound / value;
    return fmin(fmax(loss, 0), 1);
}

/* The region's largest path that is the program's own work; the root if there is none. */
static uint32_t working_path(const struct inquiry *inquiry, uint32_t region)
{
    const struct profile *profile = &inquiry->analysis->profile;
    uint32_t largest = ROOT_PATH;
    ARRAY_EACH (path, profile->order)
        if (inquiry->run->paths.items[*path].region == region &&
            answerable_region(inquiry, *path) != NOT_WORK &&
            (!largest || profile->paths[*path].exclusive_s > profile->paths[largest].exclusive_s))
            largest = *path;
    return largest;
}

/* By process: the most that one of its threads spends on the CPU there. */
static double *region_times(const struct inquiry *inquiry, uint32_t region)
{
    const struct run *run = inquiry->run;
    const struct profile *profile = &inquiry->analysis->profile;
    double *times = allocate(run->processes.count, sizeof *times);
    ARRAY_EACH (location, run->locations) {
        double seconds = 0;
        ROWS_EACH (row, location)
            if (run->paths.items[row->path].region == region && profile_covers(profile, row->path))
                seconds += row->exclusive_s - row->off_cpu_s;
        if (profile_includes(profile, &run->processes.items[location->process]))
            times[location->process] = fmax(times[location->process], seconds);
    }
    return times;
}

/* One finding, for the metric that costs most: the others are mostly its symptoms. */
static void judge_region(struct inquiry *inquiry, const struct counts *counts, uint32_t region)
{
    size_t worst = 0;
    double most = 0;
    ARRAY_EACH (derived, counts->derived) {
        double loss = lost_share(counts, region, derived,
                                 counts_derive_for_region(counts, region, derived->formula));
        if (loss > most) {
            most = loss;
            worst = (size_t)(derived - counts->derived.items);
        }
    }
    uint32_t path = most > 0 ? working_path(inquiry, region) : ROOT_PATH;
    if (path == ROOT_PATH)
        return;
    AUTO_FREE double *times = region_times(inquiry, region);
    struct spot spot = {path};
    spot_take_ranks(&spot, inquiry->run, times);
    struct finding *finding =
        &inquiry_propose(inquiry, FINDING_POOR_COUNTS, most * spot.seconds)->finding;
    finding->cause = spot;
    finding->explanation.metric = (uint32_t)worst;
}

void propose_poor_counts(struct inquiry *inquiry)
{
    const struct profile *profile = &inquiry->analysis->profile;
    AUTO_COUNTS counts;
    counts_build(&counts, profile);
    for (uint32_t region = 1; counts.derived.count && region < inquiry->run->regions.count;
         region++)
        if (is_nameable(inquiry->run, region) &&
            profile->regions[region].exclusive_s >= NOTABLE_GAIN * inquiry->span_s)
            judge_region(inquiry, &counts, region);
}
