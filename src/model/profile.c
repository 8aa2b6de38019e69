#include "model/profile.h"

#include "model/measure.h"
#include "model/rows.h"

#include <math.h>

/* What the current rank adds to one totals, and how many ranks have added before. */
struct tally {
    double seconds;
    size_t ranks;
    bool touched;
};

/* Paths, then regions, then sites are numbered through, so that one loop serves all. */
struct building {
    struct profile *profile;
    uint32_t measure;
    double *line_seconds; /* by site */
    struct map site_index;
    ARRAY(struct tally) tallies;
    ARRAY(size_t) touched;
};

static const struct totals no_totals = {
    .shortest_s = NAN, .longest_s = NAN, .rank_min_s = INFINITY};

static inline struct totals *numbered(const struct profile *profile, size_t number)
{
    size_t paths = profile->run->paths.count, regions = profile->run->regions.count;
    if (number < paths)
        return &profile->paths[number];
    return number < paths + regions ? &profile->regions[number - paths]
                                    : &profile->sites.items[number - paths - regions].totals;
}

/* The numbers of the totals that something on this path adds to. Returns how many. */
static size_t owners(struct building *building, uint32_t path, uint32_t site, size_t numbers[3])
{
    struct profile *profile = building->profile;
    const struct run *run = profile->run;
    uint32_t key[] = {run->paths.items[path].region, site};
    numbers[0] = path;
    numbers[1] = run->paths.count + key[0];
    if (site == UNKNOWN_SITE)
        return 2;
    uint32_t *index = map_put(&building->site_index, key, sizeof key);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)profile->sites.count;
        ARRAY_PUSH(profile->sites, (struct site_totals){key[0], site, no_totals});
        ARRAY_EXTEND(building->tallies, building->tallies.count + 1);
    }
    numbers[2] = run->paths.count + run->regions.count + *index;
    return 3;
}

static void add_row(struct building *building, const struct row *row)
{
    size_t numbers[3];
    for (size_t i = owners(building, row->path, row->site, numbers); i--;) {
        struct totals *totals = numbered(building->profile, numbers[i]);
        totals->seen = true;
        totals->counted |= !row->sampled;
        totals->visits += row->visits;
        totals->off_cpu_s += row->off_cpu_s;
        totals->exclusive_s += row->exclusive_s;
        totals->shortest_s = lesser(totals->shortest_s, row->shortest_s);
        totals->longest_s = greater(totals->longest_s, row->longest_s);
        struct tally *tally = &building->tallies.items[numbers[i]];
        tally->seconds += row->exclusive_s;
        if (!tally->touched)
            *ARRAY_APPEND(building->touched) = numbers[i];
        tally->touched = true;
    }
}

static void add_amount(struct totals *totals, const struct value *value)
{
    struct amount *amount = NULL;
    ARRAY_EACH (each, totals->amounts)
        if (each->metric == value->metric)
            amount = each;
    if (!amount)
        *(amount = ARRAY_ADD(totals->amounts)) = (struct amount){value->metric, 0, 0, NAN, NAN};
    amount->count += value->count;
    amount->sum += value->sum;
    amount->min = lesser(amount->min, value->min);
    amount->max = greater(amount->max, value->max);
}

static void add_value(struct building *building, const struct value *value)
{
    struct profile *profile = building->profile;
    size_t numbers[3];
    for (size_t i = owners(building, value->path, value->site, numbers); i--;)
        add_amount(numbered(profile, numbers[i]), value);
    if (value->bucket && value->metric <= STORE_BYTES_RECEIVED) {
        struct size_class *class =
            &(value->metric == STORE_BYTES_SENT ? profile->sent : profile->received)[value->bucket];
        class->messages += value->count;
        class->bytes += value->sum;
    }
}

static void end_rank(struct building *building, int rank)
{
    ARRAY_EACH (number, building->touched) {
        struct totals *totals = numbered(building->profile, *number);
        struct tally *tally = &building->tallies.items[*number];
        totals->rank_min_s = lesser(totals->rank_min_s, tally->seconds);
        if (!tally->ranks || tally->seconds > totals->rank_max_s) {
            totals->rank_max_s = tally->seconds;
            totals->max_rank = rank;
        }
        *tally = (struct tally){.ranks = tally->ranks + 1};
    }
    building->touched.count = 0;
}

static void add_location(struct building *building, const struct location *location)
{
    const struct profile *profile = building->profile;
    ROWS_EACH (row, location)
        if (profile_covers(profile, row->path))
            add_row(building, row);
    VALUES_EACH (value, location) {
        if (!profile_covers(profile, value->path))
            continue;
        add_value(building, value);
        if (value->metric == building->measure && isfinite(value->sum)) {
            struct row row = sampled_row(value->path, value->sum);
            add_row(building, &row);
        }
    }
    ARRAY_EACH (line, location->lines)
        building->line_seconds[line->site] += line->seconds;
}

static void add_processes(struct building *building)
{
    struct profile *profile = building->profile;
    const struct run *run = profile->run;
    ARRAY_EACH (process, run->processes) {
        if (!profile_includes(profile, process))
            continue;
        rank_set_add(&profile->ranks, process->rank, process->rank);
        profile->process_count++;
        for (uint32_t i = 0; i < process->location_count; i++) {
            const struct location *location = &run->locations.items[process->first_location + i];
            profile->thread_count += location->kind == STORE_THREAD;
            add_location(building, location);
        }
        if (process + 1 == run->processes.items + run->processes.count ||
            process[1].rank != process->rank)
            end_rank(building, process->rank);
    }
    size_t ranks = rank_set_size(&profile->ranks);
    for (size_t number = 0; number < building->tallies.count; number++) {
        struct totals *totals = numbered(profile, number);
        totals->rank_mean_s = totals->exclusive_s / (double)MAX(ranks, 1);
        if (building->tallies.items[number].ranks < MAX(ranks, 1))
            totals->rank_min_s = 0;
    }
}

struct sibling {
    double weight;
    uint32_t parent, path;
};

static int by_parent_then_size(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    int order = COMPARE(a->parent, b->parent);
    if (!order)
        order = COMPARE(a->weight, b->weight);
    return order ? order : COMPARE(b->path, a->path);
}

static void order_paths(struct profile *profile)
{
    const struct run *run = profile->run;
    AUTO_ARRAY(struct sibling) siblings = {0};
    for (uint32_t path = 1; path < run->paths.count; path++)
        if (profile->paths[path].seen)
            ARRAY_PUSH(siblings, (struct sibling){totals_weight(&profile->paths[path]),
                                                  run->paths.items[path].parent, path});
    if (!siblings.count)
        return;
    ARRAY_SORT(siblings, by_parent_then_size);
    AUTO_FREE size_t *first_child = allocate(run->paths.count, sizeof *first_child);
    for (size_t i = siblings.count; i--;)
        first_child[siblings.items[i].parent] = i;
    AUTO_ARRAY(uint32_t) pending = {0};
    ARRAY_PUSH(pending, ROOT_PATH);
    while (pending.count) {
        uint32_t path = pending.items[--pending.count];
        if (path != ROOT_PATH)
            ARRAY_PUSH(profile->order, path);
        for (size_t i = first_child[path]; i < siblings.count && siblings.items[i].parent == path;
             i++)
            ARRAY_PUSH(pending, siblings.items[i].path);
    }
}

/* A region's inclusive time is that of its outermost paths, so that recursion counts once. */
static void sum_regions(struct profile *profile)
{
    const struct run *run = profile->run;
    AUTO_FREE uint32_t *open = allocate(run->regions.count, sizeof *open);
    uint32_t current = ROOT_PATH;
    ARRAY_EACH (index, profile->order) {
        const struct path *path = &run->paths.items[*index];
        for (; current != path->parent; current = run->paths.items[current].parent)
            open[run->paths.items[current].region]--;
        current = *index;
        profile->regions[path->region].seen = true;
        if (open[path->region]++)
            continue;
        profile->regions[path->region].inclusive_s += profile->paths[current].inclusive_s;
        profile->regions[path->region].device_s += profile->paths[current].device_s;
    }
}

static void take_given_inclusive_times(struct profile *profile)
{
    const struct run *run = profile->run;
    AUTO_FREE double *seconds = allocate(run->regions.count, sizeof *seconds);
    ARRAY_EACH (location, run->locations)
        if (profile_includes(profile, &run->processes.items[location->process]))
            ARRAY_EACH (time, location->inclusive_times)
                seconds[time->region] += time->seconds;
    for (size_t region = 0; region < run->regions.count; region++)
        if (seconds[region] > 0)
            profile->regions[region].inclusive_s = seconds[region];
}

static struct totals *new_totals(size_t count)
{
    struct totals *totals = allocate(count, sizeof *totals);
    for (size_t i = 0; i < count; i++)
        totals[i] = no_totals;
    return totals;
}

static int by_falling_site_time(const void *left, const void *right)
{
    const struct site_totals *a = left, *b = right;
    return COMPARE(b->totals.exclusive_s, a->totals.exclusive_s);
}

static int by_falling_line_time(const void *left, const void *right)
{
    return COMPARE(((const struct line_time *)right)->seconds,
                   ((const struct line_time *)left)->seconds);
}

static void add_samples(struct profile *profile, const double *seconds)
{
    const struct run *run = profile->run;
    struct sampling *sampling = &profile->sampling;
    double cpu_s = 0, signals = 0, unwound = 0, broken = 0;
    ARRAY_EACH (location, run->locations) {
        if (!profile_includes(profile, &run->processes.items[location->process]))
            continue;
        sampling->method = MAX(sampling->method, location->sampling);
        sampling->asked_hz = MAX(sampling->asked_hz, location->sample_rate);
        sampling->samples += location->samples;
        cpu_s += location->cpu_s;
        signals += (double)location->sample_signals;
        unwound += (double)location->unwound_samples;
        broken += (double)location->broken_samples;
    }
    sampling->achieved_hz = sampling->method ? signals / cpu_s : NAN;
    sampling->unwound_share = 1 - broken / unwound;
    for (uint32_t site = 1; site < run->sites.count; site++)
        if (seconds[site] > 0)
            ARRAY_PUSH(profile->lines, (struct line_time){site, seconds[site]});
    ARRAY_SORT(profile->lines, by_falling_line_time);
}

static void build(struct profile *profile, uint32_t measure)
{
    const struct run *run = profile->run;
    profile->paths = new_totals(run->paths.count);
    profile->regions = new_totals(run->regions.count);
    AUTO_FREE double *line_seconds = allocate(run->sites.count, sizeof *line_seconds);
    struct building building = {profile, measure, line_seconds};
    ARRAY_EXTEND(building.tallies, run->paths.count + run->regions.count);
    add_processes(&building);
    map_free(&building.site_index);
    free(building.tallies.items);
    free(building.touched.items);
    ARRAY_SORT(profile->sites, by_falling_site_time);

    for (size_t path = run->paths.count; path--;) {
        struct totals *totals = &profile->paths[path],
                      *parent = &profile->paths[run->paths.items[path].parent];
        totals->inclusive_s += totals->exclusive_s;
        if (path != ROOT_PATH) {
            bool is_launched =
                region_is_on_device(run_path_region(run, path)) &&
                !region_is_on_device(run_path_region(run, run->paths.items[path].parent));
            *(is_launched ? &parent->device_s : &parent->inclusive_s) += totals->inclusive_s;
            parent->device_s += totals->device_s;
            parent->seen |= totals->seen;
        }
    }
    order_paths(profile);
    sum_regions(profile);
    take_given_inclusive_times(profile);
    add_samples(profile, line_seconds);
}

void profile_build(struct profile *profile, const struct run *run, const struct rank_set *chosen)
{
    profile_build_within(profile, run, chosen, NULL);
}

void profile_build_within(struct profile *profile, const struct run *run,
                          const struct rank_set *chosen, const bool *within)
{
    *profile = (struct profile){run, chosen, within};
    build(profile, MEASURE_TIME);
}

void profile_build_of_metric(struct profile *profile, const struct run *run,
                             const struct rank_set *chosen, uint32_t metric)
{
    *profile = (struct profile){run, chosen};
    build(profile, metric);
}

void profile_free(struct profile *profile)
{
    if (!profile->run)
        return;
    for (size_t i = 0;
         i < profile->run->paths.count + profile->run->regions.count + profile->sites.count; i++)
        free(numbered(profile, i)->amounts.items);
    free(profile->paths);
    free(profile->regions);
    free(profile->sites.items);
    free(profile->order.items);
    free(profile->lines.items);
    rank_set_free(&profile->ranks);
}

double totals_visits(const struct totals *totals)
{
    return totals->counted ? (double)totals->visits : NAN;
}

double size_class_start(unsigned bucket)
{
    return bucket > 1 ? ldexp(1, (int)bucket - 2) : 0;
}

double totals_sum(const struct totals *totals, uint32_t metric)
{
    ARRAY_EACH (amount, totals->amounts)
        if (amount->metric == metric)
            return amount->sum;
    return 0;
}

static int by_falling_time(const void *left, const void *right, void *regions)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct totals *totals = regions;
    int order = COMPARE(totals[b].exclusive_s, totals[a].exclusive_s);
    return order ? order : COMPARE(a, b);
}

uint32_t *profile_regions_by_time(const struct profile *profile, size_t *count)
{
    uint32_t *regions = allocate(profile->run->regions.count, sizeof *regions);
    *count = 0;
    for (uint32_t region = 1; region < profile->run->regions.count; region++)
        if (profile->regions[region].seen)
            regions[(*count)++] = region;
    qsort_r(regions, *count, sizeof *regions, by_falling_time, profile->regions);
    return regions;
}
