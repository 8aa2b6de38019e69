#include "model/load.h"

#include "base/buffer.h"
#include "model/check_loading.h"
#include "model/counters.h"
#include "model/parts/parts.h"
#include "model/series/parameters.h"
#include "model/stored.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A launcher may stand on a login node, whose processor says nothing about the ranks'. */
static bool has_computed(const struct stored_run *stored, const struct stored_file *file)
{
    bool has_ranks = false;
    ARRAY_EACH (process, stored->processes) {
        if (process->record.rank >= 0 && process->file == file)
            return true;
        has_ranks |= process->record.rank >= 0;
    }
    return !has_ranks;
}

/* After a survey, the files are closed. `reader` then gets this launch's. */
static struct store_cursor facts_of(const struct stored_launch *launch, struct store_reader *reader)
{
    if (launch->cursor.reader)
        return launch->cursor;
    error_free(store_reader_open(reader, launch->file->reader.path, true));
    struct store_cursor cursor = {reader};
    while (store_next_stream(&cursor) && cursor.stream != launch->cursor.stream)
        continue;
    return cursor;
}

/* Inside a launcher each rank has a launch, and the lowest speaks for the run. */
static void load_launch(struct stored_run *stored)
{
    struct run *run = stored->run;
    const struct stored_launch *lowest = NULL;
    ARRAY_EACH (launch, stored->launches)
        if (!lowest || launch->record.rank < lowest->record.rank)
            lowest = launch;
    if (!lowest)
        return;
    AUTO_BUFFER command = {0};
    CLEANUP(store_reader_close) struct store_reader reader = {0};
    struct store_cursor cursor = facts_of(lowest, &reader);
    for (struct store_record record; store_next_record(&cursor, &record);) {
        if (record.type != STORE_FACT)
            continue;
        const char *name = ((const struct store_fact *)record.data)->text,
                   *value = store_second_string(name);
        if (!strcmp(name, "argument"))
            buffer_add_word(&command, value);
        else if (!strcmp(name, "directory"))
            run->working_directory = run_text(run, value);
        else if (!strcmp(name, "problem"))
            stored_add_problem(run, -1, value);
        else if (!strcmp(name, "cpu") && has_computed(stored, lowest->file))
            run->processor = run_text(run, value);
        else if (!strcmp(name, "vector_unit") && has_computed(stored, lowest->file))
            run->vector_unit = run_text(run, value);
        else if (!strcmp(name, "attached"))
            run->is_attached = true;
        else if (!strcmp(name, "version"))
            run->version = run_text(run, value);
        else if (!strcmp(name, "counter") || !strcmp(name, "derived"))
            ARRAY_PUSH(run->counter_facts,
                       (struct fact){run_text(run, name), run_text(run, value)});
        else if (!strcmp(name, "parameter"))
            run_take_parameter(run, value);
        else if (name[0] == '$')
            ARRAY_PUSH(run->environment,
                       (struct fact){run_text(run, name + 1), run_text(run, value)});
    }
    error_free(cursor.error); /* the scan has dealt with it */
    run->command = run_text(run, buffer_text(&command));
    for (uint32_t metric = 0; run->is_attached && metric <= STORE_BYTES_WRITTEN; metric++)
        run->metrics.items[metric].unknown = true;
}

static struct error *load_whole(struct stored_run *stored)
{
    if (stored_is_traced(stored))
        stored_start_trace(stored);
    stored_start_check(stored);
    struct stored_file *open = NULL;
    ARRAY_EACH (process, stored->processes) {
        if (!process->shown)
            continue;
        if (open && open != process->file)
            store_release_pages(&open->reader);
        open = process->file;
        TRY(stored_load_contents(stored, process));
    }
    return NULL;
}

/* Sets `by_parts` if the survey is all that was done. */
static struct error *scan(struct stored_run *stored, const struct loading *loading, bool *by_parts)
{
    TRY(stored_list_files(stored));
    if (loading->only_reported && stored->file_count > 1) {
        TRY(parts_survey(stored, loading->helpers));
        *by_parts = !stored_is_checked(stored) && !(loading->events && stored_is_traced(stored));
        if (*by_parts)
            return NULL;
        stored_free(stored);
        *stored = (struct stored_run){stored->run};
        TRY(stored_list_files(stored));
    }
    /* One node's trouble does not cost the others' results. */
    return stored_scan_files(stored, loading->salvage || stored->file_count > 1, SCAN_RECORDS);
}

static struct error *load(struct stored_run *stored, const struct loading *loading)
{
    bool by_parts = false;
    TRY(scan(stored, loading, &by_parts));
    if (!stored->launches.count && !stored->processes.count)
        return error_new("%s holds no measurements: the run was stopped as it began, or its files "
                         "were cut; run it again",
                         stored->run->directory);
    stored_set_clocks(stored, loading->keep_clocks);
    load_launch(stored);
    stored->symbols = symbols_open(stored->run);
    stored_add_processes(stored);
    stored->run->has_unread_trace = by_parts && stored_is_traced(stored);
    stored->counted = loading->counted;
    TRY(by_parts ? parts_load(stored, loading->helpers) : load_whole(stored));
    stored_check_communicators(stored);
    stored_read_engines(stored);
    counters_check(stored->run);
    stored_judge(stored);
    return NULL;
}

struct error *run_load_files(struct run **run, const struct loading *loading)
{
    struct stored_run stored = {.run = *run};
    struct error *error = load(&stored, loading);
    stored_free(&stored);
    if (error)
        run_free(run);
    return error;
}

struct error *run_load_directory(const char *directory, const struct loading *loading,
                                 struct run **run)
{
    AUTO_FREE char *inner = run_inside(directory);
    *run = run_new();
    (*run)->directory = arena_copy(&(*run)->arena, directory);
    (*run)->data_directory = arena_copy(&(*run)->arena, inner ? inner : directory);
    return run_load_files(run, loading);
}

struct error *run_load(const char *directory, bool salvage, struct run **run)
{
    return run_load_directory(directory, &(struct loading){salvage}, run);
}

bool run_seems_untraced(const char *directory)
{
    AUTO_FREE char *inner = run_inside(directory);
    AUTO_RUN *run = run_new();
    run->data_directory = inner ? inner : directory;
    struct stored_run stored = {run};
    struct error *error = stored_list_files(&stored);
    stored.file_count = MIN(stored.file_count, 1);
    if (!error)
        error = stored_scan_files(&stored, true, SCAN_STREAMS);
    bool is_untraced = !error && stored.processes.count && !stored_is_traced(&stored);
    error_free(error);
    stored_free(&stored);
    return is_untraced;
}

char *run_inside(const char *directory)
{
    AUTO_FREE char *job_file = format_string("%s/" STORE_INNER_RUN "/" STORE_JOB_FILE, directory);
    AUTO_FREE char *manifest = format_string("%s/" EXPERIMENT_MANIFEST, directory);
    return store_is_job_file(job_file) && !access(manifest, F_OK)
               ? format_string("%s/" STORE_INNER_RUN, directory)
               : NULL;
}

struct error *run_find_latest(char **directory)
{
    *directory = NULL;
    DIR *here = opendir(".");
    double latest = 0;
    for (const struct dirent *entry; here && (entry = readdir(here));) {
        AUTO_FREE char *inner = run_inside(entry->d_name);
        AUTO_FREE char *path = format_string("%s/" STORE_JOB_FILE, inner ? inner : entry->d_name);
        struct stat status;
        if (!strcmp(entry->d_name, "..") || stat(path, &status) || !store_is_job_file(path))
            continue;
        double changed = (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
        if (changed > latest) {
            latest = changed;
            free(*directory);
            *directory = format_string("%s", entry->d_name);
        }
    }
    if (here)
        closedir(here);
    return *directory
               ? NULL
               : error_new(
                     "there is no run in this directory; name one, or make one with `stave run`");
}
