#include "model/measure.h"

#include "base/buffer.h"
#include "model/rows.h"
#include "model/trace/cursor.h"

#include <math.h>
#include <string.h>

/* The caller frees it. */
static bool *metrics_with_values(const struct run *run)
{
    bool *has_values = allocate(run->metrics.count, sizeof *has_values);
    ARRAY_EACH (location, run->locations)
        VALUES_EACH (value, location)
            has_values[value->metric] = true;
    return has_values;
}

uint32_t run_measure(const struct run *run)
{
    if (!run->totals_only)
        return MEASURE_TIME;
    if (run->measure)
        return run->measure - 1;
    ARRAY_EACH (location, run->locations)
        ROWS_EACH (row, location)
            if (row->exclusive_s > 0)
                return MEASURE_TIME;
    AUTO_FREE bool *has_values = metrics_with_values(run);
    for (size_t i = 0; i < run->metrics.count; i++) {
        uint32_t metric = (uint32_t)((i + STORE_BYTES_WRITTEN + 1) % run->metrics.count);
        if (has_values[metric])
            return metric;
    }
    return MEASURE_TIME;
}

static void keep_only(struct location *location, uint32_t metric)
{
    location_drop_values(location, metric, true);
    location_forget_row_times(location);
    location->lines.count = location->inclusive_times.count = location->slices.count = 0;
    location->moments.count = 0;
    location->computing_s = location->mpi_s = location->off_cpu_s = 0;
}

struct error *run_choose_measure(struct run *run, const char *name)
{
    bool has_time = run_measure(run) == MEASURE_TIME;
    if (has_time && !strcasecmp(name, "time"))
        return NULL;
    AUTO_FREE bool *has_values = metrics_with_values(run);
    AUTO_BUFFER names = {0};
    buffer_add(&names, "%s", has_time ? "time" : "");
    uint32_t chosen = MEASURE_TIME;
    for (uint32_t metric = 0; metric < run->metrics.count; metric++) {
        const char *each = run->metrics.items[metric].name;
        if (!has_values[metric])
            continue;
        buffer_add(&names, "%s%s", names.length ? ", " : "", each);
        if (!strcmp(each, name) || (chosen == MEASURE_TIME && !strcasecmp(each, name)))
            chosen = metric;
    }
    if (chosen == MEASURE_TIME)
        return error_new("%s has no metric '%s'; it has %s", run->directory, name, names.text);
    ARRAY_EACH (location, run->locations)
        keep_only(location, chosen);
    run->measure = chosen + 1;
    for (uint32_t metric = 0; metric <= STORE_BYTES_WRITTEN; metric++)
        run->metrics.items[metric].unknown |= metric != chosen;
    run_forget_resources(run);
    if (run->trace)
        run->trace->free(run->trace);
    run->trace = NULL;
    run->has_unread_trace = false;
    run->totals_only = true;
    return NULL;
}
