#include "model/run.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/unicode.h"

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

void run_free(struct run **pointer)
{
    struct run *run = *pointer;
    if (!run)
        return;
    ARRAY_EACH (location, run->locations) {
        free(location->rows.items);
        free(location->values.items);
        free(location->slices.items);
        free(location->lines.items);
        free(location->moments.items);
        free(location->operations.items);
    }
    ARRAY_EACH (communicator, run->communicators) {
        free(communicator->sides[0].parts.items);
        free(communicator->sides[1].parts.items);
    }
    ARRAY_EACH (problem, run->problems)
        rank_set_free(&problem->ranks);
    void *arrays[] = {run->environment.items, run->hosts.items,   run->processes.items,
                      run->locations.items,   run->regions.items, run->paths.items,
                      run->sites.items,       run->metrics.items, run->communicators.items,
                      run->problems.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    struct map *maps[] = {&run->region_index, &run->path_index, &run->site_index,
                          &run->metric_index, &run->problem_index};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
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
                                 .library = run_text(run, region.library)});
    known->flags |= region.flags;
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
        ARRAY_PUSH(run->metrics, (struct metric){run_text(run, metric.name),
                                                 run_text(run, metric.unit), metric.is_integer});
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

const char *process_outcome_name(enum process_outcome outcome)
{
    static const char *const names[] = {"finished", "running", "killed", "aborted", "unfinalized"};
    return names[outcome];
}
