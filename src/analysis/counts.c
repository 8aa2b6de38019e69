#include "analysis/counts.h"

#include "counters/formula.h"
#include "model/rows.h"

#include <math.h>
#include <string.h>

/* With fewer, a sampled function's ratio is mostly chance. */
enum { FEWEST_SAMPLES = 20 };

/* Counters that came together in times further apart than this make no ratio. */
#define SAME_TIME 0.05

static void add_count(struct counts *counts, size_t location, uint32_t path, size_t column,
                      double sum, double seconds)
{
    size_t width = counts->counters.count;
    struct count *places[] = {counts->total, counts->by_location + location * width,
                              counts->by_region +
                                  counts->profile->run->paths.items[path].region * width};
    for (size_t i = 0; i < COUNT_OF(places) && profile_covers(counts->profile, path); i++)
        places[i][column] =
            (struct count){true, places[i][column].sum + sum, places[i][column].seconds + seconds};
}

/* `stamps` has `stamp` for the paths on which the location has a value of this counter. */
static void add_counter(struct counts *counts, size_t index, size_t column, size_t *stamps,
                        size_t stamp)
{
    const struct run *run = counts->profile->run;
    const struct location *location = &run->locations.items[index];
    VALUES_EACH (value, location) {
        if (value->metric != counts->counters.items[column].metric)
            continue;
        stamps[value->path] = stamp;
        add_count(counts, index, value->path, column, value->sum, 0);
    }
    ROWS_EACH (row, location) {
        /* Counts that samples did not divide have stayed further up, and so does their time. */
        uint32_t path = row->path;
        while (row->sampled && path != ROOT_PATH && stamps[path] != stamp)
            path = run->paths.items[path].parent;
        if (stamps[path] == stamp)
            add_count(counts, index, path, column, 0, row->exclusive_s);
    }
}

void counts_build(struct counts *counts, const struct profile *profile)
{
    const struct run *run = profile->run;
    *counts = (struct counts){profile};
    ARRAY_EACH (fact, run->counter_facts) {
        struct asked_counter counter;
        struct derived derived;
        if (counter_of_fact(run, fact, &counter, &counts->strings))
            ARRAY_PUSH(counts->counters, counter);
        else if (derived_decode(&derived, fact->value, &counts->strings))
            ARRAY_PUSH(counts->derived, derived);
    }
    size_t width = counts->counters.count, stamp = 0;
    counts->total = allocate((1 + run->regions.count + run->locations.count) * width + 1,
                             sizeof *counts->total);
    counts->by_region = counts->total + width;
    counts->by_location = counts->by_region + run->regions.count * width;
    AUTO_FREE size_t *stamps = width ? allocate(run->paths.count, sizeof *stamps) : NULL;
    for (size_t i = 0; i < run->locations.count; i++)
        if (profile_includes(profile, &run->processes.items[run->locations.items[i].process]))
            for (size_t column = 0; column < width; column++)
                if (counts->counters.items[column].metric != MAP_ABSENT)
                    add_counter(counts, i, column, stamps, ++stamp);
}

void counts_free(struct counts *counts)
{
    free(counts->counters.items);
    free(counts->derived.items);
    free(counts->total);
    arena_free(&counts->strings);
}

double count_value(const struct count *count)
{
    return count->is_known ? count->sum : NAN;
}

bool counts_are_known(const struct counts *counts, const struct count *row)
{
    for (size_t column = 0; column < counts->counters.count; column++)
        if (row[column].is_known)
            return true;
    return false;
}

struct deriving {
    const struct counts *counts;
    const struct count *row;
    double value, time_s;
    struct derivation derivation;
    double least_s[SCOPE_NODE + 1], most_s[SCOPE_NODE + 1];
};

static double look_up(void *context, const char *name)
{
    struct deriving *deriving = context;
    if (!strcasecmp(name, "time"))
        return deriving->time_s;
    size_t length = strcspn(name, "@");
    ARRAY_EACH (counter, deriving->counts->counters) {
        if (strncasecmp(counter->name, name, length) != 0 || counter->name[length] ||
            counter->metric == MAP_ABSENT)
            continue;
        const struct count *count = &deriving->row[counter - deriving->counts->counters.items];
        deriving->derivation.scope = MAX(deriving->derivation.scope, counter->scope);
        deriving->derivation.estimated |=
            deriving->counts->profile->run->metrics.items[counter->metric].estimated;
        deriving->least_s[counter->scope] = fmin(deriving->least_s[counter->scope], count->seconds);
        deriving->most_s[counter->scope] = fmax(deriving->most_s[counter->scope], count->seconds);
        return count_value(count);
    }
    return !strcasecmp(name, "value") ? deriving->value : NAN;
}

struct derivation counts_derive(const struct counts *counts, const struct count *row,
                                const char *formula, double value)
{
    struct deriving deriving = {counts, row, value, .least_s = {NAN, NAN, NAN}};
    /* The first pass finds the counters, whose time the second one needs. */
    formula_value(formula, look_up, &deriving);
    deriving.time_s = deriving.most_s[deriving.derivation.scope];
    deriving.derivation.value = formula_value(formula, look_up, &deriving);
    for (int scope = 0; scope <= SCOPE_NODE; scope++)
        if (deriving.least_s[scope] < (1 - SAME_TIME) * deriving.most_s[scope])
            deriving.derivation.value = NAN;
    return deriving.derivation;
}

double counts_derive_for_region(const struct counts *counts, size_t region, const char *formula)
{
    const struct totals *totals = &counts->profile->regions[region];
    unsigned rate = counts->profile->sampling.asked_hz;
    bool is_sampled = !totals->counted ||
                      counts->profile->run->regions.items[region].flags & STORE_REGION_RETIRED;
    if (rate && is_sampled && totals->exclusive_s * rate < FEWEST_SAMPLES)
        return NAN;
    return counts_derive(counts, counts_of_region(counts, region), formula, NAN).value;
}
