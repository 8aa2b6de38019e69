#include "analysis/runs/collection.h"

#include "analysis/runs/elapsed.h"
#include "base/buffer.h"
#include "model/measure.h"

#include <math.h>
#include <string.h>

enum { MEASURE_VISITS = MEASURE_TIME - 1 };

bool collection_is_of_time(const struct collection *collection)
{
    return !strcasecmp(collection->metric, TIME_METRIC);
}

static const char *flaw_of(const struct run *run, struct arena *strings)
{
    static const char *const gaps[] = {
        "still_running", "killed",       "aborted",         "missing_finalize", "lost_data",
        "missing_ranks", "damaged_file", "damaged_profile", "no_process",       "chosen_ranks"};
    ARRAY_EACH (problem, run->problems)
        for (size_t i = 0; i < COUNT_OF(gaps); i++)
            if (!strcmp(problem->kind, gaps[i])) {
                AUTO_FREE char *ranks = rank_set_text(&problem->ranks, 24);
                bool has_ranks = problem->ranks.spans.count;
                return arena_format(strings, "is incomplete (%s%s%s)", has_ranks ? ranks : "",
                                    has_ranks ? ": " : "", problem->message);
            }
    if (!run->complete)
        return "is incomplete";
    if (run->exit_status > 0)
        return arena_format(strings, "ended with exit status %d", run->exit_status);
    return run->is_attached ? "is from `stave attach`, and covers only a part of the program"
                            : NULL;
}

static struct error *find_metric(const struct run *run, const char *name, uint32_t *found)
{
    bool has_time = run_measure(run) == MEASURE_TIME;
    AUTO_BUFFER names = {0};
    buffer_add(&names, "%s" VISITS_METRIC, has_time ? TIME_METRIC ", " : "");
    *found = strcasecmp(name, VISITS_METRIC) ? MEASURE_TIME : MEASURE_VISITS;
    if (*found == MEASURE_VISITS || (has_time && !strcasecmp(name, TIME_METRIC)))
        return NULL;
    for (*found = 0; *found < run->metrics.count; ++*found) {
        const struct metric *metric = &run->metrics.items[*found];
        bool is_of_files = *found == STORE_BYTES_READ || *found == STORE_BYTES_WRITTEN;
        if (metric->unknown || (is_of_files && !run->format && !run->has_io))
            continue;
        if (!strcasecmp(metric->name, name))
            return NULL;
        buffer_add(&names, ", %s", metric->name);
    }
    return error_new("%s has no metric '%s'; --metric takes one that all the runs have, and this "
                     "one has %s",
                     run->directory, name, buffer_text(&names));
}

static double seconds_a_sample(const struct profile *profile)
{
    const double usual_s = 0.01;
    double cpu_s = 0, least_s = INFINITY;
    ARRAY_EACH (location, profile->run->locations) {
        cpu_s += location->sampled_cpu_s;
        ARRAY_EACH (row, location->rows)
            if (row->sampled && row->exclusive_s > 0)
                least_s = MIN(least_s, row->exclusive_s);
    }
    if (profile->sampling.samples)
        return cpu_s / (double)profile->sampling.samples;
    if (profile->sampling.asked_hz)
        return 1.0 / profile->sampling.asked_hz;
    /* Other tools' files do not say, but most have a path with a single sample. */
    return isfinite(least_s) ? fmin(least_s, usual_s) : 0;
}

static void fill_times(const struct profile *profile, struct digest *digest, double *values)
{
    const struct run *run = profile->run;
    digest->sample = seconds_a_sample(profile);
    digest->whole = run->wall_s;
    struct elapsed_parts parts = elapsed_parts_of(profile, digest->sample);
    digest->variance_share = parts.variance_share;
    for (size_t path = 0; path < run->paths.count; path++) {
        const struct totals *totals = &profile->paths[path];
        double *own = &values[path * PATH_COLUMN_COUNT];
        own[PATH_EFFECT] = parts.seconds[path];
        own[PATH_TOTAL] = totals->exclusive_s;
        /* Samples also decide how much of a probed caller's time is left to it. */
        if (path != ROOT_PATH && !totals->counted && totals->inclusive_s > 0) {
            double *caller = &values[run->paths.items[path].parent * PATH_COLUMN_COUNT];
            own[PATH_SAMPLED] = own[PATH_TOTAL];
            caller[PATH_SAMPLED] = caller[PATH_TOTAL];
        }
    }
    free(parts.seconds);
}

static void fill_counts(const struct profile *profile, uint32_t metric, struct digest *digest,
                        double *values)
{
    const struct run *run = profile->run;
    bool is_samples =
        metric != MEASURE_VISITS && strcasestr(run->metrics.items[metric].name, "samples");
    digest->sample = is_samples;
    digest->variance_share = 1;
    for (size_t path = 0; path < run->paths.count; path++) {
        const struct totals *totals = &profile->paths[path];
        double *own = &values[path * PATH_COLUMN_COUNT];
        double value =
            metric == MEASURE_VISITS ? (double)totals->visits : totals_sum(totals, metric);
        own[PATH_EFFECT] = own[PATH_TOTAL] = isfinite(value) ? value : 0;
        own[PATH_SAMPLED] = is_samples ? own[PATH_TOTAL] : 0;
        digest->whole += own[PATH_TOTAL];
    }
}

static struct efficiency judge(const struct profile *profile)
{
    AUTO_BALANCE balance;
    AUTO_THREADING threading;
    balance_analyse(&balance, profile);
    threading_analyse(&threading, profile);
    return efficiency_of(profile, &balance, &threading, NAN);
}

struct error *collection_add(struct collection *collection, const struct profile *profile)
{
    const struct run *run = profile->run;
    struct arena *strings = &collection->strings;
    struct digest digest = {arena_copy(strings, run->directory), arena_copy(strings, run->command),
                            run->format, flaw_of(run, strings)};
    if (digest.flaw && collection->skips_flawed) {
        ARRAY_PUSH(collection->skipped, digest);
        return NULL;
    }
    uint32_t metric = run_measure(run);
    if (!collection->metric)
        collection->metric = metric == MEASURE_TIME
                                 ? TIME_METRIC
                                 : arena_copy(strings, run->metrics.items[metric].name);
    TRY(find_metric(run, collection->metric, &metric));
    if (!collection->unit) {
        const char *unit = metric < MEASURE_VISITS ? run->metrics.items[metric].unit : NULL;
        collection->unit =
            metric == MEASURE_TIME ? "seconds" : arena_copy(strings, unit ? unit : "");
        collection->series = (struct series){
            PATH_COLUMN_COUNT, metric == MEASURE_VISITS ? ~UINT64_C(0) : 1U << PATH_VISITS};
    }
    run_parameters(run, collection->reads_names, &digest.parameters);
    digest.rank_count = MAX(rank_set_size(&profile->ranks), 1);
    digest.thread_count = profile->thread_count;
    double *values = allocate(run->paths.count * PATH_COLUMN_COUNT, sizeof *values);
    if (metric == MEASURE_TIME) {
        fill_times(profile, &digest, values);
        digest.efficiency = judge(profile);
    } else {
        fill_counts(profile, metric, &digest, values);
    }
    for (size_t path = 0; path < run->paths.count; path++) {
        const struct totals *totals = &profile->paths[path];
        values[path * PATH_COLUMN_COUNT + PATH_VISITS] = totals->seen ? totals_visits(totals) : 0;
        digest.sum += values[path * PATH_COLUMN_COUNT + PATH_TOTAL];
    }
    series_add(&collection->series, profile, values);
    ARRAY_PUSH(collection->digests, digest);
    return NULL;
}

double sampling_variance(const struct digest *digest, size_t column, double value, double sampled)
{
    if (!(sampled > 0) || !(value > 0))
        return 0;
    bool is_effect = column == PATH_EFFECT;
    /* A run's length is known exactly, so a path that has all of it has no error. */
    double rest = fmax(1 - value / (is_effect ? digest->whole : digest->sum), 0);
    return digest->sample * value * rest * (is_effect ? digest->variance_share : 1);
}

void collection_free(struct collection *collection)
{
    free(collection->digests.items);
    free(collection->skipped.items);
    series_free(&collection->series);
    arena_free(&collection->strings);
}
