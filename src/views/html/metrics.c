/* Each metric's value by path and place: the profile's, then the trace's. */
#include "views/html/parts.h"

#include "model/measure.h"
#include "model/rows.h"

#include <string.h>

struct entry {
    uint32_t path, place;
    double value;
};

struct column_sums {
    struct metric metric;
    ARRAY(struct entry) entries;
    struct map index;
};

/* The columns: these, then one for each quantity, then one for each of the run's metrics. */
enum {
    TIME,
    WAITING,
    OVERHEAD,
    COSTS,
    SHORT_TERM,
    LONG_TERM,
    VISITS,
    OFF_CPU,
    DEVICE_TIME,
    FIRST_QUANTITY,
    FIRST_METRIC = FIRST_QUANTITY + QUANTITY_COUNT
};

static const struct metric fixed[FIRST_QUANTITY] = {
    [TIME] = {"time", "seconds", .title = "Time",
              "Wall time, summed over the threads, with start-up and shutdown."},
    [WAITING] = {"waiting", "seconds", .title = "Waiting",
                 "The part of the time in which a thread waited for another."},
    [OVERHEAD] = {"overhead", "seconds", .title = "Completing and managing",
                  "Time in synchronisation after everybody has arrived."},
    [COSTS] = {"costs", "seconds", .title = "Waiting caused",
               "The waiting of others, charged to the code that was late."},
    [SHORT_TERM] = {"short_term", "seconds", .title = "Directly",
                    "Others waited for this code itself.", "costs"},
    [LONG_TERM] = {"long_term", "seconds", .title = "Through other waits",
                   "Those who waited were then late in turn.", "costs"},
    [VISITS] = {"visits", "count", true, .title = "Visits",
                "Calls. They are unknown for functions that were only sampled."},
    [OFF_CPU] = {"off_cpu", "seconds", .title = "Off the CPU",
                 "Asleep, in I/O or descheduled; estimated from samples."},
    [DEVICE_TIME] = {"device_time", "seconds", .title = "Time on devices",
                     "Kernels and transfers, under the calls that launched them."},
};

static void add(struct column_sums *column, uint32_t path, uint32_t place, double value)
{
    uint32_t key[] = {path, place};
    if (value != 0 && place != MAP_ABSENT)
        MAP_ITEM(&column->index, column->entries, key, sizeof key, (struct entry){path, place})
            ->value += value;
}

static void add_profile(struct column_sums *columns, const struct places *places,
                        const struct run *run)
{
    for (size_t i = 0; i < run->locations.count; i++) {
        uint32_t place = places->of_location[i];
        ROWS_EACH (row, &run->locations.items[i]) {
            add(&columns[location_is_thread(&run->locations.items[i]) ? TIME : DEVICE_TIME],
                row->path, place, row->exclusive_s);
            add(&columns[VISITS], row->path, place, (double)row->visits);
            add(&columns[OFF_CPU], row->path, place, row->off_cpu_s);
        }
        VALUES_EACH (value, &run->locations.items[i])
            add(&columns[FIRST_METRIC + value->metric], value->path, place, value->sum);
    }
}

/* The column that includes a quantity that has no parent; TIME if there is none. */
static int group_of(enum quantity quantity)
{
    enum quantity_class class = quantities[quantity].class;
    return class == CLASS_WAIT ? WAITING : class == CLASS_OVERHEAD ? OVERHEAD : TIME;
}

static bool has_own_column(enum quantity quantity)
{
    enum quantity_class class = quantities[quantity].class;
    return class == CLASS_WAIT || class == CLASS_OVERHEAD || class == CLASS_IDLE ||
           quantity == CRITICAL_PATH || quantity == CRITICAL_IMBALANCE;
}

static void add_diagnosis(struct column_sums *columns, const struct places *places,
                          const struct diagnosis *diagnosis)
{
    ARRAY_EACH (cell, diagnosis->cells) {
        uint32_t place = places->of_location[cell->location];
        if (quantities[cell->quantity].class == CLASS_COST) {
            add(&columns[COSTS], cell->path, place, cell->value);
            add(&columns[cell->quantity < LONG_COST_LATE_SENDER ? SHORT_TERM : LONG_TERM],
                cell->path, place, cell->value);
        }
        if (!has_own_column(cell->quantity))
            continue;
        for (enum quantity each = cell->quantity; each != NO_QUANTITY;
             each = quantities[each].parent)
            add(&columns[FIRST_QUANTITY + each], cell->path, place, cell->value);
        if (group_of(cell->quantity) != TIME)
            add(&columns[group_of(cell->quantity)], cell->path, place, cell->value);
    }
}

static struct metric of_quantity(enum quantity quantity)
{
    const struct quantity_info *info = &quantities[quantity];
    const char *parent = info->parent != NO_QUANTITY  ? quantities[info->parent].scalasca
                         : group_of(quantity) != TIME ? fixed[group_of(quantity)].name
                                                      : NULL;
    return (struct metric){info->scalasca, "seconds", .title = info->title, NULL, parent};
}

/* A name of the program's choosing must not pass for one of ours. */
static struct metric of_run(const struct run *run, uint32_t index, struct arena *names)
{
    static const char *const titles[] = {"Bytes sent", "Bytes received", "Bytes read",
                                         "Bytes written"};
    struct metric metric = run->metrics.items[index];
    const char *unit = metric.unit ? metric.unit : "";
    metric.title = index < COUNT_OF(titles) ? titles[index]
                   : metric.title           ? metric.title
                                            : metric.name;
    metric.unit = !strcmp(unit, "sec") || !strcmp(unit, "s") ? "seconds" : unit;
    metric.name = arena_format(names, "run.%s", metric.name);
    metric.parent = metric.parent ? arena_format(names, "run.%s", metric.parent) : NULL;
    return metric;
}

static void put_column(json out, const struct column_sums *column)
{
    json_object(out, NULL);
    json_string(out, "id", column->metric.name);
    json_string(out, "title", column->metric.title);
    json_string(out, "unit", column->metric.unit);
    json_string(out, "parent", column->metric.parent);
    json_string(out, "description", column->metric.description);
    json_array(out, "cells");
    ARRAY_EACH (entry, column->entries) {
        json_number(out, NULL, entry->path);
        json_number(out, NULL, entry->place);
        json_rounded(out, NULL, entry->value);
    }
    json_end_array(out);
    json_end_object(out);
}

void put_metrics(json out, const struct places *places, const struct analysis *analysis)
{
    const struct run *run = analysis->profile.run;
    size_t count = FIRST_METRIC + run->metrics.count;
    AUTO_FREE struct column_sums *columns = allocate(count, sizeof *columns);
    CLEANUP(arena_free) struct arena names = {0};
    for (size_t i = 0; i < count; i++)
        columns[i].metric = i < FIRST_QUANTITY ? fixed[i]
                            : i < FIRST_METRIC ? of_quantity((enum quantity)(i - FIRST_QUANTITY))
                                               : of_run(run, (uint32_t)(i - FIRST_METRIC), &names);
    add_profile(columns, places, run);
    add_diagnosis(columns, places, &analysis->diagnosis);
    /* The page builds its views on the first metric. */
    uint32_t measure = run_measure(run);
    if (measure != MEASURE_TIME) {
        struct column_sums time = columns[TIME];
        columns[TIME] = columns[FIRST_METRIC + measure];
        columns[TIME].metric.parent = NULL;
        columns[FIRST_METRIC + measure] = time;
    }
    json_array(out, "metrics");
    for (size_t i = 0; i < count; i++) {
        /* The trace's metrics stand together, before the visits. */
        size_t at = i < VISITS                    ? i
                    : i < VISITS + QUANTITY_COUNT ? i - VISITS + FIRST_QUANTITY
                    : i < FIRST_METRIC            ? i - QUANTITY_COUNT
                                                  : i;
        if (at == TIME || columns[at].entries.count)
            put_column(out, &columns[at]);
        free(columns[at].entries.items);
        map_free(&columns[at].index);
    }
    json_end_array(out);
}
