#include "views/measured.h"

#include "base/buffer.h"
#include "model/measure.h"
#include "model/rows.h"
#include "views/describe.h"
#include "views/outcome.h"

#include <math.h>
#include <string.h>

enum { TOP_REGIONS = 5, MOST_OTHERS = 12 };

/* A profile that has the measure where it would have seconds. All that adds up and orders times
 * then serves, and only the labels must change. */
struct stand_in {
    const struct metric *metric;
    struct run run;
    struct profile profile;
};

static void stand_in_free(struct stand_in *self)
{
    profile_free(&self->profile);
}
#define AUTO_STAND_IN CLEANUP(stand_in_free) struct stand_in

static bool stand_in_make(struct stand_in *self, const struct profile *profile)
{
    const struct run *run = profile->run;
    uint32_t measure = run_measure(run);
    *self = (struct stand_in){0};
    if (measure == MEASURE_TIME)
        return false;
    self->metric = &run->metrics.items[measure];
    self->run = *run;
    self->run.totals_only = false;
    struct profile built;
    profile_build_of_metric(&built, &self->run, profile->chosen, measure);
    self->profile = built;
    return true;
}

static const char *title_of(const struct metric *metric)
{
    return metric->title ? metric->title : metric->name;
}

static enum column_type type_of(const struct metric *metric)
{
    const char *unit = metric->unit ? metric->unit : "";
    return !strcmp(unit, "bytes")                             ? COLUMN_BYTES
           : !strcmp(unit, "seconds") || !strcmp(unit, "sec") ? COLUMN_SECONDS
           : metric->is_integer                               ? COLUMN_COUNT
                                                              : COLUMN_NUMBER;
}

static struct figure as_amount(const struct metric *metric, double amount)
{
    enum column_type type = type_of(metric);
    return type == COLUMN_BYTES && amount >= 0 ? as_bytes(amount)
           : type == COLUMN_SECONDS            ? as_seconds(amount)
           : type == COLUMN_NUMBER             ? as_measure(amount)
                                               : as_count(amount);
}

static double total_of(const struct profile *profile, uint32_t metric)
{
    double total = 0;
    for (size_t region = 0; region < profile->run->regions.count; region++)
        total += totals_sum(&profile->regions[region], metric);
    return total;
}

static void say_others(const struct stand_in *self, const struct screen *screen)
{
    AUTO_BUFFER others = {0};
    size_t count = 0;
    ARRAY_EACH (metric, self->run.metrics) {
        double total = total_of(&self->profile, (uint32_t)(metric - self->run.metrics.items));
        if (metric != self->metric && total != 0 && ++count <= MOST_OTHERS)
            buffer_add(&others, "%s%s %s", others.length ? "; " : "", metric->name,
                       as_amount(metric, total).text);
    }
    if (count)
        screen_say(screen, STYLE_PLAIN, "", "--metric NAME shows another: %s%s.", others.text,
                   count > MOST_OTHERS ? "; and more" : "");
}

bool measured_summary(const struct report *report, const struct screen *screen)
{
    AUTO_STAND_IN self;
    if (!stand_in_make(&self, report->profile))
        return false;
    const struct profile *profile = &self.profile;
    double total = profile->paths[ROOT_PATH].inclusive_s;
    say_heading(report->profile, report->balance, screen);
    say_problems(&self.run, screen);
    fputc('\n', screen->out);
    screen_say(screen, STYLE_STRONG, "",
               "Measured: %s, %s in all. The largest shares are in:", title_of(self.metric),
               as_amount(self.metric, total).text);
    size_t count;
    AUTO_FREE uint32_t *order = profile_regions_by_time(profile, &count);
    int width = (int)strlen(as_amount(self.metric, total).text) + 1;
    for (size_t i = 0; i < MIN(count, TOP_REGIONS); i++) {
        double own = profile->regions[order[i]].exclusive_s;
        if (!(own > 0))
            break;
        AUTO_FREE char *name = describe_placed_region(&self.run.regions.items[order[i]]);
        AUTO_FREE char *fitted = screen_fit(name, 64);
        fprintf(screen->out, "  %5s %*s  %s\n", as_percent(own / total).text, width,
                as_amount(self.metric, own).text, fitted);
    }
    say_others(&self, screen);
    return true;
}

/* Keys lose their _s. For people, what says nothing is left out. */
static void relabel(const struct stand_in *self, struct table *table)
{
    struct column *columns = arena_allocate(&table->strings, table->column_count * sizeof *columns);
    bool has_visits = false, has_ranks = rank_set_size(&self->profile.ranks) > 1;
    for (size_t region = 0; region < self->run.regions.count; region++)
        has_visits |= self->profile.regions[region].counted;
    for (size_t i = 0; i < table->column_count; i++) {
        struct column *column = memcpy(&columns[i], &table->columns[i], sizeof *columns);
        const char *key = column->key ? column->key : "";
        if ((!has_ranks && strstr(key, "rank")) || (!has_visits && !strcmp(key, "visits")))
            column->title = NULL;
        if (column->type != COLUMN_SECONDS || !strncmp(key, "visit_", strlen("visit_")))
            continue;
        column->type = type_of(self->metric);
        column->key =
            *key ? arena_format(&table->strings, "%.*s", (int)strlen(key) - 2, key) : NULL;
        column->title = column->title && !strcmp(column->title, "time") ? "total" : column->title;
    }
    table->columns = columns;
    const char *aside = strstr(table->title, " (min, ");
    table->title =
        arena_format(&table->strings, "%.*s: %s%s",
                     (int)(aside ? (size_t)(aside - table->title) : strlen(table->title)),
                     table->title, title_of(self->metric),
                     aside && has_ranks ? " (min, mean and max: self over the ranks; on: "
                                          "the rank with the max)"
                                        : "");
}

static double total_at(const struct stand_in *self, const struct location *location)
{
    double total = 0;
    VALUES_EACH (value, location)
        if (&self->run.metrics.items[value->metric] == self->metric && isfinite(value->sum))
            total += value->sum;
    return total;
}

static void shares_table(const struct stand_in *self, bool by_thread, bool for_people,
                         struct table *table)
{
    static const struct column columns[] = {{"rank", "rank", COLUMN_COUNT},
                                            {"thread", "thread", COLUMN_COUNT},
                                            {"total", "total_s", COLUMN_SECONDS},
                                            {"%", NULL, COLUMN_SHARE}};
    TABLE_START(table, by_thread ? "Threads" : "Ranks", columns);
    table_retitle(table, "thread", by_thread ? "thread" : NULL);
    ARRAY_EACH (process, self->run.processes) {
        double total = 0;
        for (uint32_t i = 0; i < process->location_count; i++) {
            total += total_at(self, &self->run.locations.items[process->first_location + i]);
            if (!by_thread && i + 1 < process->location_count)
                continue;
            if (profile_includes(&self->profile, process) &&
                (by_thread || !for_people || self->run.processes.count > 1) &&
                table_has_room(table))
                TABLE_ADD(table, NUMBER_CELL(process->rank),
                          NUMBER_CELL(by_thread ? (double)i : NAN), NUMBER_CELL(total),
                          NUMBER_CELL(total / self->profile.paths[ROOT_PATH].inclusive_s));
            total = 0;
        }
    }
}

bool measured_table(const struct report *report, enum view view, struct table *table)
{
    bool is_by_region =
        view == VIEW_FLAT || view == VIEW_TREE || view == VIEW_CALLERS || view == VIEW_CALLEES;
    bool is_by_place = view == VIEW_RANKS || view == VIEW_THREADS;
    if (view == VIEW_RUN || (view == VIEW_VALUES && !report->for_people))
        return false;
    if (!is_by_region && !is_by_place) {
        static const struct column columns[] = {{"", "name", COLUMN_TEXT}};
        if (run_measure(report->profile->run) == MEASURE_TIME)
            return false;
        TABLE_START(table, "This view needs a profile of time.", columns);
        return true;
    }
    AUTO_STAND_IN self;
    if (!stand_in_make(&self, report->profile))
        return false;
    struct report inner = *report;
    inner.profile = &self.profile;
    if (is_by_region)
        report_table(&inner, view, table);
    else
        shares_table(&self, view == VIEW_THREADS, report->for_people, table);
    relabel(&self, table);
    return true;
}

static void forget_times(struct totals *totals)
{
    totals->exclusive_s = totals->inclusive_s = NAN;
    totals->rank_min_s = totals->rank_mean_s = totals->rank_max_s = NAN;
}

bool measured_json(const struct report *report, FILE *out)
{
    AUTO_STAND_IN self;
    if (!stand_in_make(&self, report->profile))
        return false;
    for (size_t i = 0; i < self.run.paths.count; i++)
        forget_times(&self.profile.paths[i]);
    for (size_t i = 0; i < self.run.regions.count; i++)
        forget_times(&self.profile.regions[i]);
    ARRAY_EACH (site, self.profile.sites)
        forget_times(&site->totals);
    AUTO_ARRAY(struct location) timeless = {0};
    ARRAY_EACH (location, self.run.locations) {
        struct location *copy = ARRAY_ADD(timeless);
        *copy = *location;
        copy->computing_s = copy->mpi_s = NAN;
    }
    self.run.locations.items = timeless.items;
    self.run.totals_only = true;
    self.run.wall_s = self.run.wall_s > 0 ? self.run.wall_s : NAN;
    struct report inner = *report;
    inner.profile = &self.profile;
    report_json(&inner, out);
    return true;
}

void put_measure(json out, const struct profile *profile)
{
    AUTO_STAND_IN self;
    if (!stand_in_make(&self, profile)) {
        json_string(out, "measure", NULL);
        return;
    }
    json_object(out, "measure");
    json_string(out, "name", self.metric->name);
    json_string(out, "unit", self.metric->unit);
    json_number(out, "total", self.profile.paths[ROOT_PATH].inclusive_s);
    json_array(out, "regions");
    size_t count;
    AUTO_FREE uint32_t *order = profile_regions_by_time(&self.profile, &count);
    for (size_t i = 0; i < count; i++) {
        json_object(out, NULL);
        json_string(out, "name", self.run.regions.items[order[i]].name);
        json_number(out, "exclusive", self.profile.regions[order[i]].exclusive_s);
        json_number(out, "inclusive", self.profile.regions[order[i]].inclusive_s);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}
