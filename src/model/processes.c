/* Which processes belong in the results, how each ended, and their definitions. */
#include "model/stored.h"

#include "base/buffer.h"
#include "base/proc.h"
#include "base/programs.h"
#include "base/text.h"
#include "model/check_loading.h"
#include "model/names.h"
#include "store/clock.h"

#include <math.h>
#include <string.h>

struct seat {
    uint64_t job;
    int64_t rank;
};

/* A process that has no events and hardly computed is shown only in place of a better one: where
 * its rank has none with events, or the whole run. */
static void choose_processes(struct stored_run *stored)
{
    AUTO_MAP taken = {0};
    uint64_t most_cpu_ns = 0;
    ARRAY_EACH (process, stored->processes)
        most_cpu_ns = MAX(most_cpu_ns, process->cpu_ns);
    ARRAY_EACH (process, stored->processes) {
        process->shown = process->has_events ||
                         (double)process->cpu_ns > BUSY_SHARE * (double)most_cpu_ns ||
                         process->record.mpi_state != STORE_MPI_UNUSED;
        if (process->shown)
            *map_put(&taken, &(struct seat){process->record.job, process->record.rank},
                     sizeof(struct seat)) = 1;
    }
    ARRAY_EACH (process, stored->processes) {
        struct seat seat = {process->record.job, process->record.rank};
        bool vacant =
            seat.rank < 0 ? !taken.count : map_get(&taken, &seat, sizeof seat) == MAP_ABSENT;
        process->shown |= vacant && process->record.state != STORE_REPLACED &&
                          program_role(process->program) == PROGRAM_OTHER;
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct stored_process *a = left, *b = right;
    int ranks = COMPARE(MAX(a->record.rank, 0), MAX(b->record.rank, 0));
    return ranks ? ranks
                 : COMPARE(stored_seconds(a->file, a->record.started),
                           stored_seconds(b->file, b->record.started));
}

/* A process on another node counts as alive while the job is. */
static bool is_alive(const struct stored_process *process, bool job_is_alive)
{
    struct proc_status status;
    if (!process->file->is_local)
        return job_is_alive;
    return proc_status(process->record.pid, &status) && !status.zombie &&
           status.birth == process->record.birth;
}

static enum process_outcome outcome_of(const struct stored_process *process, bool job_is_alive)
{
    const struct store_process *record = &process->record;
    if (record->mpi_state == STORE_MPI_ABORTED)
        return PROCESS_ABORTED;
    if (record->state == STORE_ATTACHED)
        return !record->ended && job_is_alive ? PROCESS_RUNNING : PROCESS_FINISHED;
    if (record->state == STORE_RUNNING)
        return !process->gone && is_alive(process, job_is_alive) ? PROCESS_RUNNING : PROCESS_KILLED;
    return record->mpi_state == STORE_MPI_ACTIVE ? PROCESS_UNFINALIZED : PROCESS_FINISHED;
}

/* The last moment at which a `stave run` saw its command alive. */
static double last_watched_s(const struct stored_run *stored)
{
    double last = 0;
    ARRAY_EACH (launch, stored->launches)
        last = fmax(last,
                    stored_seconds(launch->file, MAX(launch->record.alive, launch->record.ended)));
    return last;
}

static uint64_t end_of(const struct stored_process *process, enum process_outcome outcome,
                       double watched_s)
{
    const struct stored_file *file = process->file;
    uint64_t end = process->record.ended ? process->record.ended : process->gone;
    if (!end && file->reader.header.copy.ticks)
        end = file->reader.header.copy.ticks;
    else if (outcome == PROCESS_RUNNING && file->is_local)
        end = clock_ticks(file->reader.header.clock);
    else if (!end)
        end = file->first.ticks +
              (uint64_t)fmin(fmax(watched_s - file->first_s, 0) / file->seconds_per_tick, 0x1p62);
    return MAX(end, process->latest);
}

static void add_construct(struct run *run, struct stored_process *stored, const char *value)
{
    uint64_t place = text_take_number(&value, 16);
    value += *value == ' ';
    unsigned line = (unsigned)text_take_number(&value, 10);
    if (*value == ' ' && value[1])
        *stored_define(&stored->constructs, place) =
            run_site(run, (struct site){"", value + 1, .line = line});
}

static void add_fact(struct run *run, struct stored_process *stored, const struct store_fact *fact,
                     struct buffer *command)
{
    struct process *process = &run->processes.items[stored->index];
    const char *value = store_second_string(fact->text);
    if (!strcmp(fact->text, "argument"))
        buffer_add_word(command, value);
    else if (!strcmp(fact->text, "problem"))
        stored_add_problem(run, process->rank, value);
    else if (!strcmp(fact->text, "cpus"))
        process->cpus = run_text(run, value);
    else if (!strcmp(fact->text, "construct"))
        add_construct(run, stored, value);
    else if (!strcmp(fact->text, "io"))
        run->has_io = true;
    else if (!strcmp(fact->text, "mpi"))
        process->mpi_library = run_text(run, value);
    else if (!strcmp(fact->text, "counter_read_ticks"))
        stored->counter_read_ticks = strtoull(value, NULL, 10);
}

static void define_metric(struct run *run, struct stored_process *process,
                          const struct store_metric *metric)
{
    uint32_t index =
        run_metric(run, (struct metric){metric->text, store_second_string(metric->text),
                                        store_is_integer(metric->value_type)});
    *stored_define(&process->metrics, metric->id) = index;
    run->metrics.items[index].is_counter |=
        STORE_IS_COUNTER(metric->id) || metric->value_type >= STORE_INTEGER_GAIN;
    run->metrics.items[index].has_own_table |=
        STORE_IS_COUNTER(metric->id) ||
        (metric->id >= STORE_FIRST_DEVICE_METRIC && metric->id < STORE_DEVICE_ALLOCATION_METRIC);
    run->metrics.items[index].estimated |= metric->estimated != 0;
    /* This is how the mark gets into other tools' files. */
    if (metric->estimated)
        run->metrics.items[index].description = "An estimate: scaled up from a multiplexed counter";
}

static enum store_paradigm known_paradigm(unsigned paradigm)
{
    return paradigm < STORE_PARADIGM_END ? paradigm : STORE_PARADIGM_NONE;
}

static void define_region(struct run *run, struct stored_process *process,
                          const struct store_region *region)
{
    /* Python's functions are named once all are known. */
    if (region->kind == STORE_KIND_IN(STORE_PARADIGM_PYTHON, STORE_KIND_FUNCTION))
        return;
    bool is_mangled = region->flags & STORE_REGION_KERNEL && text_after(region->text, "_Z");
    AUTO_FREE char *readable = is_mangled ? name_from_symbol(region->text, false) : NULL;
    *stored_define(&process->regions, region->id) = run_region(
        run, (struct region){readable ? readable : region->text, store_second_string(region->text),
                             region->line, MIN(STORE_PLAIN_KIND(region->kind), STORE_KIND_OTHER),
                             region->flags,
                             .paradigm = known_paradigm(STORE_KIND_PARADIGM(region->kind))});
}

static void add_devices(struct run *run, const struct stored_process *stored,
                        const struct store_device *const *records, size_t count)
{
    struct process *process = &run->processes.items[stored->index];
    process->device_count = (uint32_t)count;
    process->devices = count ? arena_allocate(&run->arena, count * sizeof *process->devices) : NULL;
    for (size_t i = 0; i < count; i++) {
        const struct store_device *record = records[i];
        process->devices[i] = (struct device){
            .name = run_text(run, record->name),
            .paradigm = known_paradigm(record->paradigm),
            .number = record->number,
            .busy_s = (double)record->busy * stored->file->seconds_per_tick,
            .dropped = record->dropped,
            .allocations = (double)record->allocations,
            .allocated_bytes = (double)record->allocated_bytes,
            .peak_bytes = (double)record->peak_bytes,
        };
    }
}

static struct error *load_definitions(struct stored_run *stored, struct stored_process *process)
{
    struct run *run = stored->run;
    AUTO_BUFFER command = {0};
    AUTO_ARRAY(struct store_record) mpi_records = {0};
    AUTO_ARRAY(uint64_t) retired = {0};
    AUTO_ARRAY(uint32_t) metric_ids = {0};
    AUTO_ARRAY(const struct store_device *) devices = {0};
    struct store_cursor cursor = process->cursor;
    for (struct store_record record; store_next_record(&cursor, &record);) {
        const struct store_metric *metric = record.data;
        const struct store_module *module = record.data;
        if (record.type == STORE_METRIC)
            ARRAY_PUSH(metric_ids, metric->id);
        if (record.type == STORE_FACT)
            add_fact(run, process, record.data, &command);
        else if (record.type == STORE_REGION)
            define_region(run, process, record.data);
        else if (record.type == STORE_DEVICE)
            ARRAY_PUSH(devices, record.data);
        else if (record.type == STORE_METRIC)
            define_metric(run, process, metric);
        else if (record.type == STORE_MODULE)
            *stored_define(&process->modules, module->id) =
                symbols_add_module(stored->symbols, module);
        else if (stored_is_mpi_record(record.type))
            ARRAY_PUSH(mpi_records, record);
        else if (record.type == STORE_OPENED_FILE)
            stored_define_file(stored, process, record.data);
        else if (record.type == STORE_RETIRED)
            ARRAY_PUSH(retired, ((const struct store_retired *)record.data)->place);
    }
    ARRAY_EACH (place, retired) {
        struct site function = stored_resolve(stored, process, *place, SYMBOL_FUNCTION);
        run_region(run,
                   (struct region){function.function, function.file, function.line,
                                   STORE_KIND_FUNCTION, STORE_REGION_RETIRED, function.library});
    }
    add_devices(run, process, devices.items, devices.count);
    struct trace_ids *ids =
        run->check ? stored_check_ids(stored, process) : stored_trace_ids(stored, process);
    stored_add_mpi_records(stored, process, ids, mpi_records.items, mpi_records.count);
    ARRAY_EACH (id, metric_ids)
        if (ids)
            *id_map_put(&ids->metrics, *id) = stored_look_up(&process->metrics, *id);
    run->processes.items[process->index].command = run_text(run, buffer_text(&command));
    return cursor.error;
}

/* Without a launcher, each process that starts MPI is a job, and all others are one more. */
static uint32_t job_of(struct run *run, struct map *jobs, const struct stored_process *process)
{
    const struct store_process *record = &process->record;
    bool alone = !record->job && record->mpi_started && record->size == 1;
    uint32_t *job = stored_define(jobs, alone ? record->mpi_started : record->job);
    if (*job == MAP_ABSENT)
        *job = run->job_count++;
    return *job;
}

static const char *host_of(struct run *run, struct map *hosts, const struct stored_file *file)
{
    uint32_t *index = stored_define(hosts, stored_node_key(file));
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)run->hosts.count;
        ARRAY_PUSH(run->hosts, run_text(run, file->reader.header.host));
    }
    return run->hosts.items[*index];
}

struct error *stored_load_contents(struct stored_run *stored, struct stored_process *process)
{
    struct error *error = load_definitions(stored, process);
    if (!error)
        error = stored_load_locations(stored, process);
    map_free(&process->regions);
    map_free(&process->metrics);
    map_free(&process->modules);
    map_free(&process->constructs);
    map_free(&process->communicators);
    return error;
}

void stored_add_processes(struct stored_run *stored)
{
    struct run *run = stored->run;
    choose_processes(stored);
    ARRAY_SORT(stored->processes, by_rank);
    AUTO_MAP jobs = {0};
    AUTO_MAP hosts = {0};
    double watched_s = last_watched_s(stored);
    bool job_is_alive = false;
    ARRAY_EACH (launch, stored->launches)
        job_is_alive |= stored_launch_is_alive(launch);
    ARRAY_EACH (process, stored->processes) {
        if (!process->shown)
            continue;
        const struct store_process *record = &process->record;
        const struct stored_file *file = process->file;
        enum process_outcome outcome = outcome_of(process, job_is_alive);
        process->end = end_of(process, outcome, watched_s);
        process->index = (uint32_t)run->processes.count;
        ARRAY_PUSH(run->processes,
                   (struct process){
                       .job = job_of(run, &jobs, process),
                       .rank = MAX(record->rank, 0),
                       .world_size = record->size,
                       .pid = record->pid,
                       .uses_mpi = record->mpi_started,
                       .outcome = outcome,
                       .abort_code = record->abort_code,
                       .host = host_of(run, &hosts, file),
                       .start_s = stored_seconds(file, record->started),
                       .end_s = stored_seconds(file, process->end),
                       .mpi_start_s =
                           record->mpi_started ? stored_seconds(file, record->mpi_started) : NAN,
                       .mpi_stop_s =
                           record->mpi_stopping ? stored_seconds(file, record->mpi_stopping) : NAN,
                   });
    }
}
