#include "views/devices.h"

#include "base/buffer.h"
#include "model/rows.h"
#include "model/streams.h"
#include "views/describe.h"
#include "views/finding_words.h"

#include <math.h>
#include <string.h>

enum { TOP_KERNELS = 3 };

static const char *const directions[STORE_DEVICE_OPERATION_END] = {
    [STORE_COPY_TO_DEVICE] = "to device", [STORE_COPY_FROM_DEVICE] = "from device",
    [STORE_COPY_ON_DEVICE] = "on device", [STORE_COPY_BETWEEN_DEVICES] = "between devices",
    [STORE_COPY_ON_HOST] = "on host",     [STORE_DEVICE_FILL] = "filled"};

char *describe_launch(const struct run *run, uint32_t work, uint32_t site)
{
    bool is_on_device = region_is_on_device(run_path_region(run, work));
    uint32_t call = is_on_device ? run->paths.items[work].parent : work;
    if (call == ROOT_PATH)
        return format_string("%s", "");
    uint32_t python = own_python_caller(run, call);
    if (python != ROOT_PATH)
        return describe_code(run, python, true);
    char *caller = describe_caller(run, call, site);
    return caller ? caller : describe_code(run, call, false);
}

static const char *name_of(const struct device_use *use)
{
    return use->device ? use->device->name : "unnamed device";
}

static double memory_of(const struct device_use *use)
{
    return use->device && use->device->allocations ? use->device->peak_bytes : NAN;
}

static int by_falling_time(const void *left, const void *right, void *context)
{
    const struct profile *profile = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(profile->paths[b].exclusive_s, profile->paths[a].exclusive_s);
    return order ? order : COMPARE(a, b);
}

static bool is_kernel(const struct profile *profile, uint32_t path)
{
    return run_path_region(profile->run, path)->flags & STORE_REGION_KERNEL;
}

/* A copy that has no stream is counted at the host's call. */
static bool is_transfer(const struct profile *profile, uint32_t path)
{
    return run_path_region(profile->run, path)->flags & STORE_REGION_TRANSFER ||
           transferred_bytes(profile->run, &profile->paths[path]) > 0;
}

struct work_list {
    ARRAY(uint32_t) paths; /* by falling time */
    uint32_t *sites;       /* by path: the one from which it was called for longest */
};

static struct work_list list_work(const struct profile *profile,
                                  bool (*is_wanted)(const struct profile *, uint32_t))
{
    const struct run *run = profile->run;
    struct work_list list = {0};
    ARRAY_EACH (path, profile->order)
        if (is_wanted(profile, *path))
            ARRAY_PUSH(list.paths, *path);
    if (!list.paths.count)
        return list;
    qsort_r(list.paths.items, list.paths.count, sizeof *list.paths.items, by_falling_time,
            (void *)profile);
    list.sites = allocate(run->paths.count, sizeof *list.sites);
    AUTO_FREE double *longest_s = allocate(run->paths.count, sizeof *longest_s);
    for (size_t i = 0; list.paths.count && i < run->locations.count; i++) {
        ROWS_EACH (row, &run->locations.items[i])
            if (row->site != UNKNOWN_SITE && row->exclusive_s >= longest_s[row->path]) {
                longest_s[row->path] = row->exclusive_s;
                list.sites[row->path] = row->site;
            }
    }
    return list;
}

static void work_list_free(struct work_list *list)
{
    free(list->paths.items);
    free(list->sites);
}
#define AUTO_WORK_LIST CLEANUP(work_list_free) struct work_list

static char *launch_of(const struct run *run, const struct work_list *list, uint32_t path)
{
    bool is_on_device = region_is_on_device(run_path_region(run, path));
    uint32_t call = is_on_device ? run->paths.items[path].parent : path;
    char *launch = describe_launch(run, path, list->sites[call]);
    /* One helper function may launch for many callers. */
    uint32_t python = own_python_caller(run, call);
    uint32_t above = python != ROOT_PATH ? own_python_caller(run, python)
                                         : run->paths.items[run->paths.items[call].parent].parent;
    if (above == ROOT_PATH || is_nameless(run_path_region(run, above)->name))
        return launch;
    AUTO_FREE char *near = launch;
    AUTO_FREE char *far = describe_code(run, above, false);
    return format_string("%s < %s", near, far);
}

static void say_use(const struct analysis *analysis, const struct screen *screen)
{
    const struct devices *devices = &analysis->devices;
    const struct device_use *first = NULL;
    double count = 0, busy_s = 0, span_s = 0, waiting_s = 0, least = 1, most = 0, peak = NAN;
    ARRAY_EACH (use, devices->uses) {
        if (!use->kernels && !use->transfers)
            continue;
        first = first ? first : use;
        count++;
        busy_s += use->busy_s;
        span_s += use->span_s;
        waiting_s +=
            devices->hosts[use->process - analysis->profile.run->processes.items].waiting_s;
        least = fmin(least, use->busy_s / use->span_s);
        most = fmax(most, use->busy_s / use->span_s);
        peak = fmax(peak, memory_of(use));
    }
    if (!first)
        return;
    AUTO_BUFFER text = {0};
    AUTO_FREE char *name = screen_fit(name_of(first), 40);
    if (count == 1)
        buffer_add(&text, "The device (%s) is busy for %s (%s)", name, as_seconds(busy_s).text,
                   as_percent(busy_s / span_s).text);
    else
        buffer_add(&text, "The %.0f devices are busy for %s of the time (%s to %s)", count,
                   as_percent(busy_s / span_s).text, as_percent(least).text, as_percent(most).text);
    if (waiting_s > 0)
        buffer_add(&text, "; %s spends %s in calls that wait or copy%s",
                   count == 1 ? "the host" : "a host", as_seconds(waiting_s / count).text,
                   analysis->balance.ranks.count ? ", as part of its computing" : "");
    buffer_add(&text, ".");
    if (!isnan(peak))
        buffer_add(&text, " Peak memory %s.", as_bytes(peak).text);
    screen_say(screen, STYLE_STRONG, "", "%s", text.text);
}

static void say_kernels(const struct profile *profile, const struct screen *screen)
{
    AUTO_WORK_LIST list = list_work(profile, is_kernel);
    for (size_t i = 0; i < MIN(list.paths.count, TOP_KERNELS); i++) {
        uint32_t path = list.paths.items[i];
        const struct totals *totals = &profile->paths[path];
        AUTO_FREE char *name = describe_region(run_path_region(profile->run, path));
        AUTO_FREE char *launch = launch_of(profile->run, &list, path);
        AUTO_FREE char *line =
            format_string("%s, %s run%s%s%s", name, as_count((double)totals->visits).text,
                          totals->visits == 1 ? "" : "s", *launch ? ", from " : "", launch);
        AUTO_FREE char *fitted = screen_fit(line, 76);
        fprintf(screen->out, "  %-9s%9s  %s\n", i ? "" : "Kernels",
                as_seconds(totals->exclusive_s).text, fitted);
    }
}

/* A region's time is divided among its directions by their bytes. */
static double seconds_for(const struct run *run, const struct totals *totals,
                          const struct amount *amount)
{
    double bytes = transferred_bytes(run, totals);
    return bytes > 0 ? totals->exclusive_s * amount->sum / bytes : totals->exclusive_s;
}

static void say_transfers(const struct profile *profile, const struct screen *screen)
{
    const struct run *run = profile->run;
    double bytes[STORE_DEVICE_OPERATION_END] = {0}, seconds[STORE_DEVICE_OPERATION_END] = {0};
    for (size_t region = 0; region < run->regions.count; region++) {
        ARRAY_EACH (amount, profile->regions[region].amounts) {
            enum store_device_operation way =
                transfer_of_metric(&run->metrics.items[amount->metric]);
            bytes[way] += amount->sum;
            seconds[way] += seconds_for(run, &profile->regions[region], amount);
        }
    }
    const char *lead = "Copies";
    for (int way = STORE_COPY_TO_DEVICE; way < STORE_DEVICE_OPERATION_END; way++) {
        if (!(bytes[way] > 0))
            continue;
        fprintf(screen->out, "  %-9s%9s  %s %s", lead, as_seconds(seconds[way]).text,
                as_bytes(bytes[way]).text, directions[way]);
        if (seconds[way] > 0)
            fprintf(screen->out, ", at %s/s", as_bytes(bytes[way] / seconds[way]).text);
        fputc('\n', screen->out);
        lead = "";
    }
}

void say_devices(const struct analysis *analysis, const struct screen *screen)
{
    if (!devices_have_work(&analysis->devices))
        return;
    say_use(analysis, screen);
    say_kernels(&analysis->profile, screen);
    say_transfers(&analysis->profile, screen);
    fputc('\n', screen->out);
}

bool say_device_finding(const struct analysis *analysis, const struct finding *finding,
                        const struct screen *screen)
{
    for (const struct finding *larger = analysis->findings.list.items; larger < finding; larger++)
        if (finding_is_about_devices(larger))
            return false;
    AUTO_FINDING_WORDS words = finding_words(analysis, finding);
    screen_say(screen, STYLE_STRONG, "", "%s: %s", words.heading, words.title.text);
    say_evidence(&words, "  ", screen);
    return true;
}

void devices_table(const struct report *report, struct table *table)
{
    static const struct column columns[] = {{"rank", "rank", COLUMN_COUNT},
                                            {NULL, "number", COLUMN_COUNT},
                                            {NULL, "paradigm", COLUMN_TEXT},
                                            {"streams", "streams", COLUMN_COUNT},
                                            {"busy", "busy_s", COLUMN_SECONDS},
                                            {"%", "busy", COLUMN_SHARE},
                                            {"kernels", "kernel_s", COLUMN_SECONDS},
                                            {"copies", "transfer_s", COLUMN_SECONDS},
                                            {"peak memory", "peak_bytes", COLUMN_BYTES},
                                            {NULL, "dropped", COLUMN_COUNT},
                                            {"device", "name", COLUMN_TEXT}};
    TABLE_START(table, "Devices (busy: any stream works)", columns);
    ARRAY_EACH (use, report->analysis->devices.uses) {
        const struct device *device = use->device;
        if (table_has_room(table))
            TABLE_ADD(table, NUMBER_CELL(use->process->rank),
                      NUMBER_CELL(device ? device->number : use->index),
                      TEXT_CELL(device ? paradigm_name(device->paradigm) : NULL),
                      NUMBER_CELL(use->streams), NUMBER_CELL(use->busy_s),
                      NUMBER_CELL(use->busy_s / use->span_s), NUMBER_CELL(use->kernel_s),
                      NUMBER_CELL(use->transfer_s), NUMBER_CELL(memory_of(use)),
                      NUMBER_CELL(device ? (double)device->dropped : NAN), TEXT_CELL(name_of(use)));
    }
}

void kernels_table(const struct report *report, struct table *table)
{
    static const struct column columns[] = {{NULL, "name", COLUMN_TEXT},
                                            {NULL, "path", COLUMN_TEXT},
                                            {"time", "exclusive_s", COLUMN_SECONDS},
                                            {"runs", "visits", COLUMN_COUNT},
                                            {"mean", "mean_s", COLUMN_SECONDS},
                                            {NULL, "visit_min_s", COLUMN_SECONDS},
                                            {"longest", "visit_max_s", COLUMN_SECONDS},
                                            {"kernel", NULL, COLUMN_TEXT},
                                            {"launched from", NULL, COLUMN_TEXT}};
    TABLE_START(table, "Kernels, by the path that launched them", columns);
    const struct run *run = report->profile->run;
    AUTO_WORK_LIST list = list_work(report->profile, is_kernel);
    ARRAY_EACH (path, list.paths) {
        const struct totals *totals = &report->profile->paths[*path];
        if (!table_has_room(table))
            continue;
        AUTO_FREE char *key = run_path_text(run, *path, ";");
        AUTO_FREE char *name = describe_region(run_path_region(run, *path));
        AUTO_FREE char *fitted = screen_fit(name, 30);
        AUTO_FREE char *launch = launch_of(run, &list, *path);
        TABLE_ADD(table, TEXT_CELL(run_path_region(run, *path)->name), TEXT_CELL(key),
                  NUMBER_CELL(totals->exclusive_s), NUMBER_CELL(totals->visits),
                  NUMBER_CELL(totals->exclusive_s / (double)totals->visits),
                  NUMBER_CELL(totals->shortest_s), NUMBER_CELL(totals->longest_s),
                  TEXT_CELL(fitted), TEXT_CELL(launch));
    }
}

void transfers_table(const struct report *report, struct table *table)
{
    static const struct column columns[] = {{NULL, "path", COLUMN_TEXT},
                                            {"time", "exclusive_s", COLUMN_SECONDS},
                                            {"count", "count", COLUMN_COUNT},
                                            {"bytes", "bytes", COLUMN_BYTES},
                                            {"a second", "bytes_per_s", COLUMN_BYTES},
                                            {"way", "direction", COLUMN_TEXT},
                                            {NULL, "call", COLUMN_TEXT},
                                            {"from", NULL, COLUMN_TEXT}};
    TABLE_START(table, "Devices' transfers, by the path that launched them", columns);
    const struct run *run = report->profile->run;
    AUTO_WORK_LIST list = list_work(report->profile, is_transfer);
    ARRAY_EACH (path, list.paths) {
        const struct totals *totals = &report->profile->paths[*path];
        uint32_t caller = run->paths.items[*path].parent;
        uint32_t call = caller && region_is_on_device(run_path_region(run, *path)) ? caller : *path;
        ARRAY_EACH (amount, totals->amounts) {
            const char *way = directions[transfer_of_metric(&run->metrics.items[amount->metric])];
            if (!way || !table_has_room(table))
                continue;
            AUTO_FREE char *key = run_path_text(run, *path, ";");
            AUTO_FREE char *launch = launch_of(run, &list, *path);
            double seconds = seconds_for(run, totals, amount);
            TABLE_ADD(table, TEXT_CELL(key), NUMBER_CELL(seconds),
                      NUMBER_CELL(amount->count ? amount->count : totals->visits),
                      NUMBER_CELL(amount->sum),
                      NUMBER_CELL(seconds > 0 ? round(amount->sum / seconds) : NAN), TEXT_CELL(way),
                      TEXT_CELL(run_path_region(run, call)->name), TEXT_CELL(launch));
        }
    }
}

void devices_json(const struct analysis *analysis, json out)
{
    const struct devices *devices = &analysis->devices;
    json_array(out, "devices");
    ARRAY_EACH (use, devices->uses) {
        const struct device *device = use->device;
        json_object(out, NULL);
        json_number(out, "rank", use->process->rank);
        json_string(out, "name", device ? device->name : NULL);
        json_string(out, "paradigm", device ? paradigm_name(device->paradigm) : NULL);
        json_number(out, "device", use->index);
        json_number(out, "number", device ? (double)device->number : NAN);
        json_number(out, "streams", (double)use->streams);
        json_number(out, "busy_s", use->busy_s);
        json_number(out, "busy", use->busy_s / use->span_s);
        json_number(out, "active_s", use->active_s);
        json_number(out, "kernels", (double)use->kernels);
        json_number(out, "kernel_s", use->kernel_s);
        json_number(out, "transfers", (double)use->transfers);
        json_number(out, "transfer_s", use->transfer_s);
        json_number(
            out, "host_waiting_s",
            devices->hosts[use->process - analysis->profile.run->processes.items].waiting_s);
        json_number(out, "allocations", device ? device->allocations : NAN);
        json_number(out, "allocated_bytes", device ? device->allocated_bytes : NAN);
        json_number(out, "peak_bytes", device ? device->peak_bytes : NAN);
        json_number(out, "dropped", device ? (double)device->dropped : NAN);
        json_end_object(out);
    }
    json_end_array(out);
}
