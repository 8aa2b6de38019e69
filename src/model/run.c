#include "model/run.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/unicode.h"
#include "model/depot.h"
#include "model/faults.h"
#include "model/trace/cursor.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct run *run_new(void)
{
    static const char *const byte_metrics[] = {[STORE_BYTES_SENT] = "bytes_sent",
                                               [STORE_BYTES_RECEIVED] = "bytes_received",
                                               [STORE_BYTES_READ] = "bytes_read",
                                               [STORE_BYTES_WRITTEN] = "bytes_written"};
    struct run *run = allocate(1, sizeof *run);
    run->exit_status = -1;
    run->command = "";
    ARRAY_PUSH(run->regions,
               (struct region){.name = "(outside all regions)", .kind = STORE_KIND_OTHER});
    ARRAY_PUSH(run->paths, (struct path){0});
    ARRAY_PUSH(run->sites, (struct site){0});
    ARRAY_PUSH(run->communicators, (struct communicator){.name = "unknown"});
    for (size_t i = 0; i < COUNT_OF(byte_metrics); i++)
        run_metric(run, (struct metric){byte_metrics[i], "bytes", true});
    return run;
}

void location_free(struct location *location)
{
    if (location->block)
        return;
    free(location->rows.items);
    free(location->values.items);
    free(location->accesses.items);
    free(location->partners.items);
    free(location->inclusive_times.items);
    free(location->slices.items);
    free(location->lines.items);
    free(location->moments.items);
    free(location->spots.items);
    free(location->operations.items);
}

void run_free(struct run **pointer)
{
    struct run *run = *pointer;
    if (!run)
        return;
    if (run->trace)
        run->trace->free(run->trace);
    ARRAY_EACH (location, run->locations)
        location_free(location);
    ARRAY_EACH (communicator, run->communicators) {
        free(communicator->sides[0].parts.items);
        free(communicator->sides[1].parts.items);
        free(communicator->dimensions.items);
        free(communicator->links.items);
    }
    ARRAY_EACH (group, run->groups)
        free(group->parts.items);
    ARRAY_EACH (problem, run->problems)
        rank_set_free(&problem->ranks);
    check_free(run->check);
    depot_free(run->depot);
    free(run->counter_facts.items);
    free(run->parameters.items);
    void *arrays[] = {run->environment.items, run->hosts.items,   run->processes.items,
                      run->locations.items,   run->regions.items, run->paths.items,
                      run->sites.items,       run->metrics.items, run->communicators.items,
                      run->problems.items,    run->windows.items, run->groups.items,
                      run->grids.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    free(run->modules.items);
    struct map *maps[] = {&run->region_index, &run->path_index, &run->site_index,
                          &run->metric_index, &run->problem_index};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    free(run->files.items);
    map_free(&run->file_index);
    draft_discard(&run->unpacked);
    arena_free(&run->arena);
    free(run);
    *pointer = NULL;
}

const char *run_text(struct run *run, const char *text)
{
    if (!text)
        return NULL;
    AUTO_FREE char *repaired = unicode_repaired(text);
    return arena_copy(&run->arena, repaired);
}

uint32_t run_region(struct run *run, struct region region)
{
    struct region *known =
        MAP_ITEM(&run->region_index, run->regions, region.name, strlen(region.name),
                 (struct region){.name = run_text(run, region.name),
                                 .kind = region.kind,
                                 .flags = region.flags,
                                 .library = run_text(run, region.library),
                                 .paradigm = region.paradigm});
    if (region_is_on_device(known) != region_is_on_device(&region)) {
        AUTO_FREE char *apart =
            format_string("%s (%s)", region.name, region_is_on_device(&region) ? "device" : "host");
        region.name = apart;
        return run_region(run, region);
    }
    known->flags |= region.flags;
    /* Samples see the C library's own write and malloc, before or after their wrappers do. */
    if (known->kind == STORE_KIND_FUNCTION &&
        (region.kind == STORE_KIND_IO || region.kind == STORE_KIND_MEMORY))
        known->kind = region.kind;
    if (!known->library && (known->kind == STORE_KIND_IO || known->kind == STORE_KIND_MEMORY))
        known->library = run_text(run, region.library);
    if (!known->file && region.file && *region.file) {
        known->file = run_text(run, region.file);
        known->line = region.line;
    }
    return (uint32_t)(known - run->regions.items);
}

uint32_t run_path(struct run *run, uint32_t parent, uint32_t region)
{
    uint32_t key[] = {parent, region};
    uint32_t *index = map_put(&run->path_index, key, sizeof key);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)run->paths.count;
        ARRAY_PUSH(run->paths, (struct path){parent, region, run->paths.items[parent].depth + 1});
    }
    return *index;
}

uint32_t run_site(struct run *run, struct site site)
{
    AUTO_FREE char *key =
        format_string("%s\n%s\n%u", site.function, site.file ? site.file : "", site.line);
    uint32_t *index = map_put(&run->site_index, key, strlen(key));
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)run->sites.count;
        ARRAY_PUSH(run->sites, (struct site){run_text(run, site.function), run_text(run, site.file),
                                             run_text(run, site.library), site.line});
    }
    return *index;
}

uint32_t run_metric(struct run *run, struct metric metric)
{
    uint32_t *index = map_put(&run->metric_index, metric.name, strlen(metric.name));
    /* A program may call its own value "bytes_sent". */
    if (*index != MAP_ABSENT && run->metrics.items[*index].is_integer != metric.is_integer) {
        AUTO_FREE char *renamed = format_string("%s (value)", metric.name);
        return run_metric(run, (struct metric){renamed, metric.unit, metric.is_integer});
    }
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)run->metrics.count;
        ARRAY_PUSH(run->metrics,
                   (struct metric){run_text(run, metric.name), run_text(run, metric.unit),
                                   metric.is_integer, .title = run_text(run, metric.title),
                                   run_text(run, metric.description),
                                   run_text(run, metric.parent)});
    }
    return *index;
}

struct problem *run_problem(struct run *run, const char *kind, int rank, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct problem *problem = MAP_ITEM(&run->problem_index, run->problems, message, strlen(message),
                                       (struct problem){kind, run_text(run, message)});
    if (rank >= 0)
        rank_set_add(&problem->ranks, rank, rank);
    return problem;
}

struct row sampled_row(uint32_t path, double seconds)
{
    return (struct row){path, UNKNOWN_SITE, 0, seconds, NAN, NAN, .sampled = true};
}

void location_add_off_cpu(struct run *run, struct location *location, double seconds)
{
    if (!(seconds > 0))
        return;
    uint32_t region =
        run_region(run, (struct region){.name = OFF_CPU_NAME, .kind = STORE_KIND_OTHER});
    struct row row = sampled_row(run_path(run, ROOT_PATH, region), seconds);
    row.off_cpu_s = seconds;
    ARRAY_PUSH(location->rows, row);
}

const char **run_path_names(const struct run *run, uint32_t path)
{
    const char **names = allocate(run->paths.items[path].depth, sizeof *names);
    for (; path != ROOT_PATH; path = run->paths.items[path].parent)
        names[run->paths.items[path].depth - 1] = run_path_region(run, path)->name;
    return names;
}

char *run_path_text(const struct run *run, uint32_t path, const char *separator)
{
    size_t depth = run->paths.items[path].depth;
    AUTO_FREE const char **names = run_path_names(run, path);
    struct buffer text = {0};
    buffer_add(&text, "%s", depth ? names[0] : "");
    for (size_t i = 1; i < depth; i++)
        buffer_add(&text, "%s%s", separator, names[i]);
    return text.text;
}

uint32_t process_thread_count(const struct run *run, const struct process *process)
{
    const struct location *own = run->locations.items + process->first_location;
    return (uint32_t)BISECT(i, process->location_count, location_is_thread(&own[i]));
}

bool region_is_pause(const struct region *region)
{
    return region->kind == STORE_KIND_OTHER &&
           (!strcmp(region->name, "(recording off)") || !strcmp(region->name, "MEASUREMENT OFF"));
}

bool is_system_library(const char *name)
{
    static const char *const prefixes[] = {
        "libc.so",   "libc-2",      "libm.so",  "libm-2",   "libmvec",
        "libstdc++", "libgfortran", "libgcc_s", "ld-linux", STORE_KERNEL_MODULE};
    for (size_t i = 0; name && i < COUNT_OF(prefixes); i++)
        if (text_after(name, prefixes[i]))
            return true;
    return false;
}

bool is_stave_library(const char *name)
{
    return name && (text_after(name, "libstave-runtime") || text_after(name, "libstave-cuda") ||
                    text_after(name, "libscorep_measurement"));
}

bool is_openmp_library(const char *name)
{
    return text_after(name, "libgomp") || text_after(name, "libomp.") ||
           text_after(name, "libomp-") || text_after(name, "libiomp5") ||
           text_after(name, "libomptarget");
}

struct error *run_check_ranks(struct run *run, const struct rank_set *ranks, const char *typed)
{
    const struct process *processes = run->processes.items;
    size_t count = run->processes.count;
    int highest = count ? processes[count - 1].rank : 0;
    AUTO_RANK_SET absent = {0};
    ARRAY_EACH (span, ranks->spans) {
        size_t next = BISECT(i, count, processes[i].rank < span->first);
        if (next == count || processes[next].rank > span->last)
            rank_set_add(&absent, span->first, span->last);
    }
    if (absent.spans.count == ranks->spans.count)
        return error_new("--rank %s matches no measured rank; the highest is %d", typed, highest);
    if (absent.spans.count) {
        struct problem *problem =
            run_problem(run, "unknown_ranks", -1,
                        "chosen with --rank, but not measured; the highest is %d", highest);
        ARRAY_EACH (span, absent.spans)
            rank_set_add(&problem->ranks, span->first, span->last);
    }
    return NULL;
}

const char *run_mpi_library(const struct run *run)
{
    ARRAY_EACH (process, run->processes)
        if (process->mpi_library)
            return process->mpi_library;
    return NULL;
}

const char *sampling_method_name(enum store_sampling method)
{
    static const char *const names[] = {"off", "perf_event", "timer"};
    return names[method];
}

const char *region_kind_name(enum store_region_kind kind)
{
    static const char *const names[] = {"function", "user",   "mpi",    "openmp", "pthread",
                                        "io",       "memory", "device", "other"};
    return names[MIN(kind, STORE_KIND_OTHER)];
}

const char *paradigm_name(enum store_paradigm paradigm)
{
    static const char *const names[STORE_PARADIGM_END] = {
        NULL, "cuda", "opencl", "openacc", "openmp_target", "kokkos", "hip", "shmem", "python"};
    return names[paradigm];
}

const char *process_outcome_name(enum process_outcome outcome)
{
    static const char *const names[] = {"finished", "running", "killed", "aborted", "unfinalized"};
    return names[outcome];
}
