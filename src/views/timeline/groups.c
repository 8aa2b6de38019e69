/* Groups processes by their first thread's share of the time in each of the largest regions, and in
 * communication in each part of the run. The process that is least like any group's founder founds
 * the next, so an outlier gets a group of its own. */
#include "views/timeline/columns.h"

#include "model/rows.h"

#include <math.h>

enum {
    MOST_GROUPS = 12,
    REGION_TRAITS = 20,
    PERIOD_TRAITS = 4,
    TRAITS = REGION_TRAITS + PERIOD_TRAITS
};
/* Of the run's time: processes that spend less than this differently are alike. */
#define LEAST_DIFFERENCE 0.04

struct portrait {
    float traits[TRAITS];
    double distance; /* to its group's founder */
    size_t group;
};

static double distance(const float *one, const float *other)
{
    double sum = 0;
    for (size_t i = 0; i < TRAITS; i++)
        sum += fabsf(one[i] - other[i]);
    return sum / 3; /* time that moves leaves a region, joins another, and changes a period */
}

/* By region. The smaller ones share the last. */
static uint8_t *choose_traits(const struct run *run)
{
    AUTO_FREE struct total *regions = allocate(run->regions.count, sizeof *regions);
    for (uint32_t region = 0; region < run->regions.count; region++)
        regions[region].key = region;
    ARRAY_EACH (location, run->locations)
        ROWS_EACH (row, location)
            regions[run->paths.items[row->path].region].amount += row->exclusive_s;
    qsort(regions, run->regions.count, sizeof *regions, total_by_falling_amount);
    uint8_t *traits = allocate(run->regions.count, 1);
    for (size_t i = 0; i < run->regions.count; i++)
        traits[regions[i].key] = (uint8_t)MIN(i, REGION_TRAITS - 1);
    return traits;
}

struct sitting {
    const struct timeline *timeline;
    const uint8_t *trait_of_region;
    float *traits;
};

static void add_period(void *context, size_t period, const struct tally *totals)
{
    const struct sitting *self = context;
    const struct timeline *timeline = self->timeline;
    for (const struct total *total = totals->items; total < totals->items + totals->count;
         total++) {
        float share = (float)(total->amount / (double)(timeline->until - timeline->from));
        self->traits[self->trait_of_region[timeline->run->paths.items[total->key].region]] += share;
        self->traits[REGION_TRAITS + period] += timeline->is_overhead[total->key] ? share : 0;
    }
}

static void portray(struct timeline *timeline, struct portrait *portraits)
{
    const struct run *run = timeline->run;
    AUTO_FREE uint8_t *traits = choose_traits(run);
    AUTO_TALLY totals = tally_new(timeline->events.file.keys);
    for (size_t i = 0; i < run->processes.count; i++) {
        if (!run->processes.items[i].location_count)
            continue;
        struct track_reader calls =
            timeline_track(timeline, run->processes.items[i].first_location, TRACK_CALLS);
        track_columns(
            &calls, &(struct frame_of_view){timeline->from, timeline->until, PERIOD_TRAITS},
            &totals, add_period, &(struct sitting){timeline, traits, portraits[i].traits});
    }
}

static uint32_t nearest_to_mean(const struct likeness *group, const struct portrait *portraits)
{
    float mean[TRAITS] = {0};
    ARRAY_EACH (process, group->processes)
        for (size_t i = 0; i < TRAITS; i++)
            mean[i] += portraits[*process].traits[i] / (float)group->processes.count;
    uint32_t nearest = group->processes.items[0];
    ARRAY_EACH (process, group->processes)
        if (distance(portraits[*process].traits, mean) < distance(portraits[nearest].traits, mean))
            nearest = *process;
    return nearest;
}

/* Together they about fill a screen. */
static void choose_examples(const struct timeline *timeline, struct likeness *group,
                            uint32_t typical)
{
    enum { ALL_ROWS = 16 };
    size_t threads = MAX(timeline->run->processes.items[typical].location_count, 1);
    size_t count = MIN(ALL_ROWS / timeline->groups.count / threads, group->processes.count);
    ARRAY_PUSH(group->examples, typical);
    for (size_t i = 0; i + 1 < count; i++) {
        uint32_t process = group->processes.items[i * group->processes.count / (count - 1)];
        if (process != typical)
            ARRAY_PUSH(group->examples, process);
    }
}

void timeline_find_groups(struct timeline *timeline)
{
    size_t count = timeline->run->processes.count;
    AUTO_FREE struct portrait *portraits = allocate(count + 1, sizeof *portraits);
    portray(timeline, portraits);
    for (size_t group = 0, founder = 0; group < MOST_GROUPS; group++) {
        size_t farthest = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (!timeline_shows(timeline, i))
                continue;
            double apart = distance(portraits[i].traits, portraits[founder].traits);
            if (!group || apart < portraits[i].distance) {
                portraits[i].distance = apart;
                portraits[i].group = group;
            }
            farthest = portraits[i].distance > portraits[farthest].distance ? i : farthest;
        }
        founder = farthest;
        if (!(portraits[founder].distance >= LEAST_DIFFERENCE))
            break;
    }
    size_t numbers[MOST_GROUPS] = {0}; /* in the order of their first members, from 1 */
    for (uint32_t i = 0; i < count; i++) {
        if (!timeline_shows(timeline, i))
            continue;
        size_t *number = &numbers[portraits[i].group];
        *number = *number ? *number : timeline->groups.count + 1;
        ARRAY_EXTEND(timeline->groups, *number);
        ARRAY_PUSH(timeline->groups.items[*number - 1].processes, i);
    }
    ARRAY_EACH (group, timeline->groups)
        choose_examples(timeline, group, nearest_to_mean(group, portraits));
}
