/* The first pass over a run's files: which streams there are. */
#include "model/stored.h"

#include "base/text.h"
#include "model/workers.h"
#include "store/python.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

/* While one file is scanned: from a stream's id to its place. */
struct channel {
    uint32_t location;
    struct store_cursor cursor;
};

struct file_scan {
    struct stored_run *stored;
    struct stored_file *file;
    struct map processes, location_owners, location_positions;
    ARRAY(struct store_gone) deaths;
    ARRAY(struct channel) channels;
    enum scan_depth depth;
    bool has_dismissals;
};

static void note_anchor(struct stored_file *file, struct store_anchor anchor)
{
    if (!file->first.ticks || anchor.ticks < file->first.ticks)
        file->first = anchor;
    if (anchor.ticks > file->last.ticks)
        file->last = anchor;
}

static struct stored_process *process_at(const struct file_scan *scan, uint32_t index)
{
    return index == MAP_ABSENT ? NULL : &scan->stored->processes.items[index];
}

/* Stream ids are handed out in order, so an owner comes before what it owns. */
static void add_stream(struct file_scan *scan, struct store_cursor *cursor,
                       const struct store_record *first)
{
    struct stored_run *stored = scan->stored;
    if (first->type == STORE_LAUNCH) {
        ARRAY_PUSH(
            stored->launches,
            (struct stored_launch){scan->file, *(const struct store_launch *)first->data, *cursor});
    } else if (first->type == STORE_PROCESS) {
        const struct store_process *record = first->data;
        if (record->size > MOST_RANKS || record->rank >= MOST_RANKS) {
            store_reject(cursor, record, "a process record is damaged");
            return;
        }
        *stored_define(&scan->processes, cursor->stream) = (uint32_t)stored->processes.count;
        ARRAY_PUSH(stored->processes,
                   (struct stored_process){scan->file, *record, *cursor, .latest = record->started,
                                           .program = ""});
    } else if (first->type == STORE_LOCATION) {
        const struct store_location *record = first->data;
        uint32_t owner = stored_look_up(&scan->processes, record->process);
        struct stored_process *process = process_at(scan, owner);
        if (!process)
            return;
        *stored_define(&scan->location_owners, cursor->stream) = owner;
        *stored_define(&scan->location_positions, cursor->stream) =
            (uint32_t)process->locations.count;
        ARRAY_PUSH(process->locations, (struct stored_location){record, *cursor});
        process->latest = MAX(process->latest, record->last);
        process->cpu_ns += record->sample_signals > 1 && !process->is_helper ? record->cpu_ns : 0;
        process->lost_events += record->lost_events;
        process->interrupted += record->interrupted;
    } else if (first->type == STORE_CHANNEL) {
        ARRAY_PUSH(
            scan->channels,
            (struct channel){((const struct store_channel *)first->data)->location, *cursor});
    }
}

/* Afterwards, since a trace that keeps its latest events passes old streams to new locations. */
static void attach_channels(struct file_scan *scan)
{
    ARRAY_EACH (channel, scan->channels) {
        struct stored_process *process =
            process_at(scan, stored_look_up(&scan->location_owners, channel->location));
        uint32_t position = stored_look_up(&scan->location_positions, channel->location);
        if (process)
            ARRAY_PUSH(process->locations.items[position].channels, channel->cursor);
    }
}

const char *stored_program(struct stored_run *stored, const char *program)
{
    return *MAP_ITEM(&stored->program_index, stored->programs, program, strlen(program),
                     arena_copy(&stored->run->arena, program));
}

void stored_add_launch_fact(struct stored_run *stored, const char *name, const char *value)
{
    if (*name == '$' || !strcmp(name, "argument"))
        return;
    struct arena *arena = &stored->run->arena;
    AUTO_FREE char *key = format_string("%s %s", name, value);
    MAP_ITEM(&stored->launch_fact_index, stored->launch_facts, key, strlen(key),
             (struct fact){arena_copy(arena, name), arena_copy(arena, value)});
}

bool stored_is_checked(const struct stored_run *stored)
{
    ARRAY_EACH (fact, stored->launch_facts)
        if (!strcmp(fact->name, STORE_CHECK_FACT))
            return true;
    return false;
}

static void scan_records(struct file_scan *scan, struct store_cursor *cursor, bool is_launch)
{
    struct stored_process *process =
        process_at(scan, stored_look_up(&scan->processes, cursor->stream));
    struct stored_process *owner =
        process_at(scan, stored_look_up(&scan->location_owners, cursor->stream));
    /* A process that ended has left the last anchor itself, and its trees are long. */
    for (struct store_record record; !(owner && owner->has_events && owner->record.ended) &&
                                     store_next_record(cursor, &record);) {
        const struct store_fact *fact = record.data;
        const struct store_node *node = record.data;
        if (record.type == STORE_ANCHOR)
            note_anchor(scan->file, ((const struct store_anchor_record *)record.data)->anchor);
        else if (record.type == STORE_GONE)
            ARRAY_PUSH(scan->deaths, *(const struct store_gone *)record.data);
        else if (record.type == STORE_FACT && process && !*process->program &&
                 !strcmp(fact->text, "argument"))
            process->program = stored_program(scan->stored, store_second_string(fact->text));
        else if (record.type == STORE_FACT && process && !strcmp(fact->text, "named"))
            process->has_events = true;
        else if (record.type == STORE_FACT && process && !strcmp(fact->text, "helper"))
            process->is_helper = true;
        else if (record.type == STORE_FACT && !strcmp(fact->text, "dismissed"))
            scan->has_dismissals = true;
        else if (record.type == STORE_FACT && is_launch)
            stored_add_launch_fact(scan->stored, fact->text, store_second_string(fact->text));
        else if (record.type == STORE_REGION && process)
            process->has_python |=
                ((const struct store_region *)record.data)->kind == STORE_PYTHON_FUNCTION;
        else if (record.type == STORE_NODE && owner && !owner->is_helper && node->visits &&
                 !STORE_IS_COUNTER_CELL(node->key))
            owner->has_events = true;
    }
}

static void scan_checking(struct file_scan *scan, struct store_cursor *cursor, const void *first)
{
    const struct store_log *log = first;
    bool is_log = log->kind == STORE_CHECK_LOG;
    struct stored_process *process =
        is_log || log->kind == STORE_CHECK_CRASH
            ? process_at(scan, stored_look_up(&scan->processes, log->process))
            : NULL;
    if (!process)
        return;
    struct stored_checking *checking = &process->checking;
    if (!is_log) {
        checking->crash = first;
        return;
    }
    checking->log = log;
    checking->cursor = *cursor;
    checking->record_count = 0;
    for (struct store_record record; store_next_record(cursor, &record); checking->record_count++)
        if (record.type == STORE_CHECK &&
            ((const struct store_check *)record.data)->kind == STORE_CHECK_BUFFER)
            ARRAY_PUSH(checking->buffers, record);
    checking->flags = OBSERVE(log->flags);
}

static struct error *scan_streams(struct file_scan *scan)
{
    struct store_reader *reader = &scan->file->reader;
    ARRAY_EACH (span, reader->spans)
        note_anchor(scan->file, span->anchor);
    for (struct store_cursor cursor = {reader}; store_next_stream(&cursor);) {
        struct store_record first;
        if (store_next_record(&cursor, &first)) {
            add_stream(scan, &cursor, &first);
            /* Channels are long, and hold nothing that this pass needs. */
            if (first.type == STORE_CHECK)
                scan_checking(scan, &cursor, first.data);
            else if (first.type != STORE_CHANNEL && scan->depth == SCAN_RECORDS)
                scan_records(scan, &cursor, first.type == STORE_LAUNCH);
        }
        TRY(cursor.error);
    }
    attach_channels(scan);
    ARRAY_EACH (death, scan->deaths) {
        struct stored_process *process =
            process_at(scan, stored_look_up(&scan->processes, death->process));
        if (process)
            process->gone = death->ticks;
    }
    return NULL;
}

static struct error *scan_file(struct stored_run *stored, struct stored_file *file, bool salvage,
                               enum scan_depth depth)
{
    AUTO_FREE char *path = format_string("%s/%s", stored->run->data_directory, file->name);
    TRY(store_reader_open(&file->reader, path, salvage));
    struct file_scan scan = {stored, file, .depth = depth};
    size_t first = stored->processes.count;
    struct error *error = scan_streams(&scan);
    if (!error && scan.has_dismissals)
        stored_end_dismissed_workers(stored, first);
    map_free(&scan.processes);
    map_free(&scan.location_owners);
    map_free(&scan.location_positions);
    free(scan.deaths.items);
    free(scan.channels.items);
    return error;
}

struct error *stored_scan_files(struct stored_run *stored, bool salvage, enum scan_depth depth)
{
    for (size_t i = 0; i < stored->file_count; i++) {
        if (i)
            store_release_pages(&stored->files[i - 1].reader);
        TRY(scan_file(stored, &stored->files[i], salvage, depth));
    }
    return NULL;
}

bool stored_is_traced(const struct stored_run *stored)
{
    for (size_t i = 0; i < stored->file_count; i++)
        if (stored->files[i].reader.header.trace.limit)
            return true;
    return false;
}

static int is_data_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && entry->d_name[0] != '.' && !strcmp(suffix, STORE_SUFFIX);
}

struct error *stored_list_files(struct stored_run *stored)
{
    const char *directory = stored->run->data_directory;
    struct dirent **entries;
    int count = scandir(directory, &entries, is_data_file, versionsort);
    if (count < 0 && errno == ENOTDIR)
        return error_new("%s is a file, not a run; name a directory that `stave run` wrote",
                         directory);
    if (count < 0)
        return error_new("cannot read %s: %s; name a directory that `stave run` wrote", directory,
                         strerror(errno));
    stored->files = allocate((size_t)count, sizeof *stored->files);
    for (int i = 0; i < count; i++) {
        stored->files[stored->file_count++].name =
            arena_copy(&stored->run->arena, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return count ? NULL
                 : error_new("%s is not a Stave run: it has no *" STORE_SUFFIX
                             " file; name a directory that `stave run` wrote",
                             directory);
}

void stored_close_files(struct stored_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++)
        store_reader_close(&files[i].reader);
    free(files);
}

void stored_free(struct stored_run *stored)
{
    if (stored->symbols)
        symbols_close(stored->symbols);
    ARRAY_EACH (process, stored->processes) {
        ARRAY_EACH (location, process->locations)
            free(location->channels.items);
        free(process->locations.items);
        free(process->checking.buffers.items);
    }
    if (!stored->run->check)
        stored_close_files(stored->files, stored->file_count);
    free(stored->launches.items);
    free(stored->processes.items);
    free(stored->by_file.items);
    free(stored->launch_facts.items);
    map_free(&stored->launch_fact_index);
    free(stored->programs.items);
    free(stored->identities.items);
    map_free(&stored->program_index);
    map_free(&stored->communicator_index);
    stored_free_placements(stored->placements);
    python_names_free(stored->python_names);
}
