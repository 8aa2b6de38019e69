#include "views/counters.h"

#include "analysis/counts.h"
#include "base/buffer.h"
#include "views/describe.h"

#include <math.h>
#include <string.h>

#define ESTIMATE_MARK "~"

static const struct metric *metric_of(const struct counts *counts,
                                      const struct asked_counter *counter)
{
    return counter->metric == MAP_ABSENT ? NULL
                                         : &counts->profile->run->metrics.items[counter->metric];
}

static struct derivation derive(const struct counts *counts, const struct count *row,
                                const struct derived *derived)
{
    return counts_derive(counts, row, derived->formula, NAN);
}

/* Counts are whole numbers of a small unit, and people get the large one. */
static const char *unit_for_people(const char *unit, double *factor)
{
    *factor = !strcmp(unit, "ns") ? 1e-9 : !strcmp(unit, "us") || !strcmp(unit, "uJ") ? 1e-6 : 1;
    return *factor < 1 ? unit + 1 : unit;
}

static void add_figure(struct buffer *line, const char *name, bool estimated, const char *figure,
                       const char *unit)
{
    buffer_add(line, "%s%s %s%s%s%s", line->length ? ", " : "", name,
               estimated ? ESTIMATE_MARK : "", figure, *unit ? " " : "", unit);
}

void say_counters(const struct profile *profile, const struct screen *screen)
{
    AUTO_COUNTS counts;
    counts_build(&counts, profile);
    AUTO_BUFFER line = {0};
    bool has_estimates = false;
    ARRAY_EACH (derived, counts.derived) {
        struct derivation total = derive(&counts, counts.total, derived);
        has_estimates |= total.estimated;
        if (!isnan(total.value))
            add_figure(&line, derived->title, total.estimated, as_measure(total.value).text,
                       derived->unit);
    }
    ARRAY_EACH (counter, counts.counters) {
        double total = count_value(&counts.total[counter - counts.counters.items]), factor;
        if (!counter->is_named || isnan(total))
            continue;
        const struct metric *metric = metric_of(&counts, counter);
        const char *unit = unit_for_people(metric->unit, &factor);
        has_estimates |= metric->estimated;
        add_figure(&line, counter->name, metric->estimated,
                   (factor < 1 ? as_measure(total * factor) : as_count(total)).text, unit);
    }
    if (line.length)
        screen_say(screen, STYLE_PLAIN, "Counters: ", "%s%s.", line.text,
                   has_estimates ? " (" ESTIMATE_MARK ": an estimate, since counters took turns)"
                                 : "");
}

static const char *heading(struct table *table, const char *name, const char *unit, bool estimated)
{
    return arena_format(&table->strings, "%s%s%s%s%s", estimated ? ESTIMATE_MARK : "", name,
                        *unit ? " (" : "", unit, *unit ? ")" : "");
}

static const char *remark_on(const struct counts *counts, struct arena *strings)
{
    static const char *const remarks[] = {
        [SCOPE_THREAD] = ESTIMATE_MARK ": an estimate, since counters took turns.",
        [SCOPE_FIRST_THREAD] = "PAPI's events and ru_maxrss are read on first threads only.",
        [SCOPE_NODE] =
            ("A whole node's counts, such as energy, stand under what the first thread of "
             "its first rank did meanwhile.")};
    if (!counts->counters.count)
        return "Events are counted only by `stave run --counters LIST`.";
    bool applies[COUNT_OF(remarks)] = {false}, has_counts = false;
    ARRAY_EACH (counter, counts->counters) {
        const struct metric *metric = metric_of(counts, counter);
        has_counts |= metric != NULL;
        applies[SCOPE_THREAD] |= metric && metric->estimated;
        applies[counter->scope] |= metric && counter->scope != SCOPE_THREAD;
    }
    const char *text =
        has_counts ? NULL : "None of the events could be counted; `stave report` says why.";
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (applies[i])
            text = text ? arena_format(strings, "%s %s", text, remarks[i]) : remarks[i];
    return text;
}

/* The given columns stand before those of the metrics and the counters. */
static void start_table(struct table *table, const struct report *report,
                        const struct counts *counts, const struct column *given, size_t before)
{
    size_t count = before;
    struct column *columns =
        arena_allocate(&table->strings,
                       (before + counts->derived.count + counts->counters.count) * sizeof *columns);
    memcpy(columns, given, before * sizeof *columns);
    ARRAY_EACH (derived, counts->derived)
        columns[count++] =
            (struct column){heading(table, derived->title, derived->unit,
                                    derive(counts, counts->total, derived).estimated),
                            arena_copy(&table->strings, derived->name), COLUMN_MEASURE};
    ARRAY_EACH (counter, counts->counters) {
        const struct metric *metric = metric_of(counts, counter);
        double factor = 1;
        const char *unit = metric ? unit_for_people(metric->unit, &factor) : "";
        columns[count++] = (struct column){
            metric && counter->is_named ? heading(table, counter->name, unit, metric->estimated)
                                        : NULL,
            arena_copy(&table->strings, counter->name),
            report->for_people && factor < 1 ? COLUMN_MEASURE : COLUMN_COUNT};
    }
    table->columns = columns;
    table->banded_first = before;
    table->banded_end = count;
    table->column_count = count;
    table->remark = remark_on(counts, &table->strings);
}

static void add_count_cells(struct table_cell *cell, const struct report *report,
                            const struct counts *counts, const struct count *row)
{
    ARRAY_EACH (counter, counts->counters) {
        double factor = 1;
        if (report->for_people && metric_of(counts, counter))
            unit_for_people(metric_of(counts, counter)->unit, &factor);
        cell++->number = factor * count_value(row++);
    }
}

/* By its larger share, of the time or of a named counter: a brief region may have all the faults.
 */
static int by_falling_weight(const void *left, const void *right, void *weights)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(((const double *)weights)[b], ((const double *)weights)[a]);
    return order ? order : COMPARE(a, b);
}

static uint32_t *counted_regions(const struct counts *counts, size_t *count)
{
    const struct profile *profile = counts->profile;
    uint32_t *regions = allocate(profile->run->regions.count, sizeof *regions);
    AUTO_FREE double *weights = allocate(profile->run->regions.count, sizeof *weights);
    *count = 0;
    for (uint32_t region = 0; region < profile->run->regions.count; region++) {
        const struct count *row = counts_of_region(counts, region);
        if (!counts_are_known(counts, row))
            continue;
        regions[(*count)++] = region;
        weights[region] = profile->regions[region].exclusive_s / profile->paths->inclusive_s;
        for (size_t i = 0; i < counts->counters.count; i++)
            if (counts->counters.items[i].is_named && counts->total[i].sum > 0)
                weights[region] = fmax(weights[region], row[i].sum / counts->total[i].sum);
    }
    qsort_r(regions, *count, sizeof *regions, by_falling_weight, weights);
    return regions;
}

void counters_table(const struct report *report, struct table *table)
{
    static const struct column given[] = {{"region", NULL, COLUMN_TEXT},
                                          {NULL, "name", COLUMN_TEXT},
                                          {"self", "exclusive_s", COLUMN_SECONDS},
                                          {"visits", "visits", COLUMN_COUNT}};
    const struct profile *profile = report->profile;
    AUTO_COUNTS counts;
    counts_build(&counts, profile);
    table->title = "Counters, without callees (a region without visits has its share by samples)";
    start_table(table, report, &counts, given, COUNT_OF(given));
    size_t count;
    AUTO_FREE uint32_t *order = counted_regions(&counts, &count);
    AUTO_FREE struct table_cell *cells = allocate(table->column_count, sizeof *cells);
    for (size_t i = 0; i < count; i++) {
        if (!table_has_room(table))
            continue;
        const struct region *region = &profile->run->regions.items[order[i]];
        const struct totals *totals = &profile->regions[order[i]];
        AUTO_FREE char *label = describe_region(region);
        struct table_cell *cell = cells;
        cell++->text = label;
        cell++->text = order[i] ? region->name : "";
        cell++->number = totals->exclusive_s;
        cell++->number = order[i] ? totals_visits(totals) : NAN;
        ARRAY_EACH (derived, counts.derived)
            cell++->number = counts_derive_for_region(&counts, order[i], derived->formula);
        add_count_cells(cell, report, &counts, counts_of_region(&counts, order[i]));
        table_add(table, cells);
    }
}

void thread_counters_table(const struct report *report, struct table *table)
{
    static const struct column given[] = {{"rank", "rank", COLUMN_COUNT},
                                          {"thread", "thread", COLUMN_COUNT},
                                          {NULL, "pid", COLUMN_COUNT}};
    const struct run *run = report->profile->run;
    AUTO_COUNTS counts;
    counts_build(&counts, report->profile);
    table->title = "Counters by thread";
    start_table(table, report, &counts, given, COUNT_OF(given));
    AUTO_FREE struct table_cell *cells = allocate(table->column_count, sizeof *cells);
    ARRAY_EACH (location, run->locations) {
        const struct count *row =
            counts_of_location(&counts, (size_t)(location - run->locations.items));
        if (!counts_are_known(&counts, row) || !table_has_room(table))
            continue;
        struct table_cell *cell = cells;
        cell++->number = run->processes.items[location->process].rank;
        cell++->number = location->thread;
        cell++->number = run->processes.items[location->process].pid;
        ARRAY_EACH (derived, counts.derived)
            cell++->number = derive(&counts, row, derived).value;
        add_count_cells(cell, report, &counts, row);
        table_add(table, cells);
    }
}

static void put_definitions(json out, const struct counts *counts)
{
    static const char *const scopes[] = {"thread", "first_thread", "node"};
    json_array(out, "events");
    ARRAY_EACH (counter, counts->counters) {
        const struct metric *metric = metric_of(counts, counter);
        json_object(out, NULL);
        json_string(out, "name", counter->name);
        json_string(out, "unit", metric ? metric->unit : NULL);
        json_string(out, "scope", metric ? scopes[counter->scope] : NULL);
        json_bool(out, "estimated", metric && metric->estimated);
        json_string(out, "cause", counter->cause);
        json_number(out, "total", count_value(&counts->total[counter - counts->counters.items]));
        json_end_object(out);
    }
    json_end_array(out);
    json_array(out, "derived");
    ARRAY_EACH (derived, counts->derived) {
        struct derivation total = derive(counts, counts->total, derived);
        json_object(out, NULL);
        json_string(out, "name", derived->name);
        json_string(out, "unit", derived->unit);
        json_string(out, "formula", derived->formula);
        json_bool(out, "estimated", total.estimated);
        json_number(out, "total", total.value);
        json_end_object(out);
    }
    json_end_array(out);
}

/* `region` is MAP_ABSENT for a thread's row. */
static void put_row(json out, const struct counts *counts, const struct count *row, uint32_t region)
{
    json_object(out, "metrics");
    ARRAY_EACH (counter, counts->counters)
        json_number(out, counter->name, count_value(&row[counter - counts->counters.items]));
    ARRAY_EACH (derived, counts->derived)
        json_number(out, derived->name,
                    region == MAP_ABSENT
                        ? derive(counts, row, derived).value
                        : counts_derive_for_region(counts, region, derived->formula));
    json_end_object(out);
}

void counters_json(const struct profile *profile, json out)
{
    const struct run *run = profile->run;
    AUTO_COUNTS counts;
    counts_build(&counts, profile);
    json_object(out, "counters");
    put_definitions(out, &counts);
    size_t count;
    AUTO_FREE uint32_t *order = counted_regions(&counts, &count);
    json_array(out, "regions");
    for (size_t i = 0; i < count; i++) {
        json_object(out, NULL);
        json_string(out, "name", order[i] ? run->regions.items[order[i]].name : NULL);
        put_row(out, &counts, counts_of_region(&counts, order[i]), order[i]);
        json_end_object(out);
    }
    json_end_array(out);
    json_array(out, "threads");
    ARRAY_EACH (location, run->locations) {
        const struct count *row =
            counts_of_location(&counts, (size_t)(location - run->locations.items));
        if (!counts_are_known(&counts, row))
            continue;
        json_object(out, NULL);
        json_number(out, "rank", run->processes.items[location->process].rank);
        json_number(out, "pid", run->processes.items[location->process].pid);
        json_number(out, "thread", location->thread);
        put_row(out, &counts, row, MAP_ABSENT);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}
