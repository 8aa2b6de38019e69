/* A run as its files have it. Private to the loader: scan.c builds it, and the other files turn it
 * into the model. */
#pragma once

#include "model/run.h"
#include "model/symbols.h"
#include "model/trace/stored_trace.h"
#include "store/check.h"
#include "store/reader.h"

#include <string.h>

enum { MOST_RANKS = 1 << 22 };

/* A thread or process with no events is shown if its CPU time reaches this share. */
#define BUSY_SHARE 0.05

struct stored_file {
    const char *name; /* in the run's directory */
    struct store_reader reader;
    struct store_anchor first, last;
    double seconds_per_tick;
    double first_s;          /* of the first anchor, from the run's start */
    struct tick_scale scale; /* the same, for the times of events */
    bool is_local;           /* written on this machine since it booted */
};

struct stored_launch {
    struct stored_file *file;
    struct store_launch record;
    struct store_cursor cursor;
};

struct stored_location {
    const struct store_location *record;
    struct store_cursor cursor;
    ARRAY(struct store_cursor) channels;
};

/* What a process recorded for `stave check`. */
struct stored_checking {
    const struct store_crash *crash;
    const struct store_log *log;
    struct store_cursor cursor; /* of the log */
    size_t record_count;        /* as the scan found it: later ones may use what it did not see */
    uint32_t flags;
    ARRAY(struct store_record) buffers;
};

struct stored_process {
    struct stored_file *file;
    struct store_process record; /* a copy, since a live one changes */
    struct store_cursor cursor;
    ARRAY(struct stored_location) locations;
    struct stored_checking checking;
    uint64_t gone;   /* the tick at which it was found dead, or 0 */
    uint64_t latest; /* its last sign of life */
    uint64_t cpu_ns; /* of its sampled threads */
    uint64_t counter_read_ticks;
    uint64_t lost_events, interrupted; /* of all its locations */
    const char *program;
    bool has_events, has_python, shown;
    bool is_helper;     /* its events and CPU time are no reason to show it */
    bool was_dismissed; /* see workers.h */
    /* Set once it is known to be shown. */
    uint32_t index; /* in the model */
    uint64_t end;
    struct map regions, metrics, modules,
        communicators;     /* from its ids, or handles, to the model's */
    struct map constructs; /* from a place to the site that annotations gave it */
};

struct stored_run {
    struct run *run;
    struct symbols *symbols;
    struct stored_file *files;
    size_t file_count;
    ARRAY(struct stored_launch) launches;
    ARRAY(struct stored_process) processes;
    ARRAY(struct stored_process *) by_file; /* the shown ones, when loading by parts */
    const struct rank_set *counted;         /* see struct loading */
    /* Of all launches, each once, without arguments and variables. After a survey, the launches'
     * own cursors give nothing. */
    ARRAY(struct fact) launch_facts;
    struct map launch_fact_index;
    struct map program_index;
    ARRAY(const char *) programs;
    struct map communicator_index;         /* and of windows and groups */
    ARRAY(struct mpi_identity) identities; /* of the communicators after NO_COMMUNICATOR */
    struct placements *placements;         /* see trees.c */
    struct python_names *python_names;     /* null until first needed */
    struct stored_trace *trace;            /* null if there is none; the run owns it */
};

static inline double stored_seconds(const struct stored_file *file, uint64_t ticks)
{
    return file->first_s + (double)(int64_t)(ticks - file->first.ticks) * file->seconds_per_tick;
}

/* The same for all files of a node. */
static inline uint64_t stored_node_key(const struct stored_file *file)
{
    const struct store_header *header = &file->reader.header;
    return hash_bytes(hash_bytes(HASH_SEED, header->host, strlen(header->host)), header->boot_id,
                      strlen(header->boot_id));
}

static inline double stored_number(int64_t bits, bool is_integer)
{
    union {
        int64_t bits;
        double real;
    } number = {bits};
    return is_integer ? (double)bits : number.real;
}

static inline uint32_t stored_look_up(const struct map *map, uint64_t id)
{
    return map_get(map, &id, sizeof id);
}

static inline uint32_t *stored_define(struct map *map, uint64_t id)
{
    return map_put(map, &id, sizeof id);
}

static inline const struct code *stored_expand(const struct stored_run *stored,
                                               const struct stored_process *process, uint64_t place,
                                               enum symbol_use use, size_t *length)
{
    return symbols_expand(stored->symbols,
                          stored_look_up(&process->modules, STORE_PLACE_MODULE(place)),
                          place & STORE_OFFSET_MASK, use, length);
}

/* The innermost function at a place. */
static inline struct site stored_resolve(const struct stored_run *stored,
                                         const struct stored_process *process, uint64_t place,
                                         enum symbol_use use)
{
    size_t length;
    const struct code *chain = stored_expand(stored, process, place, use, &length);
    return chain[length - 1].site;
}

/* scan.c: names the files, opens them and finds their streams. */
MUST_USE struct error *stored_list_files(struct stored_run *stored);
enum scan_depth { SCAN_STREAMS, SCAN_RECORDS };
MUST_USE struct error *stored_scan_files(struct stored_run *stored, bool salvage,
                                         enum scan_depth depth);
bool stored_is_traced(const struct stored_run *stored);
bool stored_is_checked(const struct stored_run *stored);
void stored_add_launch_fact(struct stored_run *stored, const char *name, const char *value);
/* A copy that lasts as long as the run. */
const char *stored_program(struct stored_run *stored, const char *program);
/* The files of a checked run stay open, for its logs. */
void stored_free(struct stored_run *stored);
void stored_close_files(struct stored_file *files, size_t count);

/* node_clocks.c */
void stored_set_clocks(struct stored_run *stored, bool as_recorded);

/* processes.c: adds the processes that belong in the results; then one's definitions and locations.
 */
void stored_add_processes(struct stored_run *stored);
MUST_USE struct error *stored_load_contents(struct stored_run *stored,
                                            struct stored_process *process);

/* trees.c */
void stored_free_placements(struct placements *placements);

/* communicators.c: adds what a process's records say about communicators, windows and groups.
 * `ids` is null if there is no trace. */
bool stored_is_mpi_record(uint32_t type);
void stored_add_mpi_records(struct stored_run *stored, struct stored_process *process,
                            struct trace_ids *ids, const struct store_record *records,
                            size_t count);
void stored_check_communicators(struct stored_run *stored);

/* python_names.c: the region that a record of a Python function stands for. Its name differs from
 * that of every other such function in the run. Valid until python_names_free. */
struct region stored_python_function(struct stored_run *stored, const struct store_region *record);
void python_names_free(struct python_names *names);
/* For loading by parts: the functions of all processes are noted and brought together, and then
 * named. Null stands for none. */
void stored_note_python(struct stored_run *stored, const struct stored_process *process);
void python_names_pack(const struct python_names *names, struct parcel *out);
void python_names_merge(struct python_names **names, struct wire *in);
struct python_names *python_names_settled(struct python_names **names);

/* resources.c */
void stored_define_file(struct stored_run *stored, struct stored_process *process,
                        const struct store_opened_file *record);

/* locations.c: adds a process's locations. */
MUST_USE struct error *stored_load_locations(struct stored_run *stored,
                                             struct stored_process *process);

/* readings.c and grids.c: both come after the process's locations. */
void stored_load_readings(struct stored_run *stored, const struct stored_process *process);
void stored_load_grids(struct stored_run *stored, const struct stored_process *process);

/* timeline.c: fills in a location's slices, given its open call's region, or null. */
void stored_load_slices(const struct stored_process *process, const struct store_location *record,
                        uint64_t end, const struct region *open_call, struct location *location);

/* trace/stored_trace.c. Until the first is called, the next two return null. */
void stored_start_trace(struct stored_run *stored);
struct trace_ids *stored_trace_ids(struct stored_run *stored, const struct stored_process *process);
struct traced_location *stored_trace_location(struct stored_run *stored,
                                              const struct stored_process *process,
                                              struct location *location, uint64_t started,
                                              uint64_t end);
void stored_trace_add_block(struct traced_location *traced, struct location *location,
                            const struct store_cursor *cursor, const struct store_events *block);

/* outcome.c: how the run ended, and what is missing from it. */
bool stored_launch_is_alive(const struct stored_launch *launch);
void stored_judge(struct stored_run *stored);
void stored_add_problem(struct run *run, int rank, const char *kind_and_message);
