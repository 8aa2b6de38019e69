/* Turns each location's nodes into rows, and closes what was left open. */
#include "model/trees.h"

#include "base/text.h"
#include "model/check_loading.h"
#include "model/partners.h"
#include "model/python.h"

#include <math.h>
#include <string.h>

/* What an event costs, in clock reads, and a sample and a new thread in seconds. */
#define PROBED_VISIT_READS 2.6
#define TRACED_EVENT_READS 0.35
#define LIBRARY_CALL_READS 4.0
#define UNTIMED_CALL_READS 0.4
#define SAMPLE_S 25e-6
/* A call that comes after a stretch of computing finds Stave's code and data out of the caches. */
#define COLD_CALL_S 0.6e-6
#define COLD_AFTER_S 60e-6
#define THREAD_START_S 150e-6
#define DEVICE_WORK_S 0.5e-6 /* to collect and store a kernel or a copy */

static void add_repair(struct forest *forest, enum store_repair repair, uint32_t region_index)
{
    static const char *const faults[STORE_REPAIR_END] = {
        [STORE_REPAIR_OVERLAP] =
            "ended before something that began inside it, which goes on beside it",
        [STORE_REPAIR_OUTLIVED] =
            "was open when the function that began it returned, and goes on under its caller",
        [STORE_REPAIR_NOT_BEGUN] = "was ended without being open; the end is ignored",
        [STORE_REPAIR_NOT_ENDED] =
            "was never ended, and lasts until it begins again or its thread ends",
    };
    struct run *run = forest->stored->run;
    struct region region = run->regions.items[region_index];
    /* The ranges of NVTX and Kokkos may overlap, and are begun by inline helpers. */
    bool is_allowed = region.paradigm && region.paradigm != STORE_PARADIGM_PYTHON &&
                      (repair == STORE_REPAIR_OVERLAP || repair == STORE_REPAIR_OUTLIVED);
    if (repair >= STORE_REPAIR_END || is_allowed || region.flags & STORE_REGION_PARAMETER)
        return;
    struct problem *problem =
        run_problem(run, "region_repair", run->processes.items[forest->process->index].rank,
                    "region \"%s\" %s", region.name, faults[repair]);
    problem->file = region.file;
    problem->line = region.line;
}

static void add_value(struct forest *forest, const struct tree *tree, const struct node *node,
                      struct location *location)
{
    const struct store_node *cell = &node->record;
    uint32_t id = (uint32_t)cell->key;
    uint32_t metric =
        id <= STORE_BYTES_WRITTEN ? id : stored_look_up(&forest->process->metrics, id);
    if (metric == MAP_ABSENT || !cell->visits)
        return;
    bool is_integer = forest->stored->run->metrics.items[metric].is_integer;
    ARRAY_PUSH(location->values,
               (struct value){node->path, tree->nodes.items[cell->parent].site, metric,
                              MIN(STORE_CELL_BUCKET(cell->key), STORE_BUCKETS - 1), cell->visits,
                              stored_number(cell->sum, is_integer),
                              stored_number(cell->min, is_integer),
                              stored_number(cell->max, is_integer)});
}

static struct row row_of(const struct node *node, double tick_s, bool is_attached)
{
    const struct store_node *record = &node->record;
    bool own = node_has_visits(node) && !is_attached;
    double left_s = (double)record->sum * tick_s - node->sampled_s;
    return (struct row){
        .path = node->path,
        .site = node->site,
        .visits = own ? record->visits : 0,
        .exclusive_s = left_s > 0 ? left_s : 0,
        .shortest_s = own && record->min != INT64_MAX ? (double)MAX(record->min, 0) * tick_s : NAN,
        .longest_s = own && record->max != INT64_MIN ? (double)MAX(record->max, 0) * tick_s : NAN,
        .off_cpu_s = node->off_cpu_s,
        .sampled = !own,
    };
}

static void add_rows(struct forest *forest, const struct tree *tree, struct location *location)
{
    double tick_s = forest->process->file->seconds_per_tick;
    double reads =
        (double)tree->stored->record->untimed * (UNTIMED_CALL_READS - LIBRARY_CALL_READS);
    double calls = 0;
    ARRAY_EACH (node, tree->nodes) {
        const struct store_node *record = &node->record;
        unsigned tag = STORE_KEY_TAG(record->key);
        if (STORE_IS_COUNTER_CELL(record->key))
            continue;
        if (tag == STORE_TAG_CELL && record->key & STORE_IS_ACCESS) {
            forest_add_access(forest, record, &tree->nodes.items[record->parent], location);
        } else if (tag == STORE_TAG_CELL) {
            add_value(forest, tree, node, location);
        } else if (tag == STORE_TAG_REPAIR) {
            add_repair(forest, STORE_CELL_BUCKET(record->key),
                       forest_region(forest, (uint32_t)record->key));
        } else if (location_is_thread(location) ? record->visits || record->sum
                                                : record->visits) { /* a stream's rest is idle */
            *ARRAY_APPEND(location->rows) = row_of(node, tick_s, forest->stored->run->is_attached);
            bool is_function = tag == STORE_TAG_FUNCTION ||
                               region_is_python(run_path_region(forest->stored->run, node->path));
            calls += is_function ? 0 : (double)record->visits;
            reads += (double)record->visits *
                     (tag == STORE_TAG_FUNCTION ? PROBED_VISIT_READS : LIBRARY_CALL_READS);
        }
    }
    reads += TRACED_EVENT_READS * (double)location->events;
    if (location->kind == STORE_THREAD)
        location->overhead_s = fmax(reads, 0) * forest->process->record.read_cost / 256 * tick_s +
                               SAMPLE_S * (double)location->sample_signals +
                               COLD_CALL_S * fmin(calls, location->computing_s / COLD_AFTER_S);
}

static void add_operation(struct forest *forest, const struct store_operation *operation,
                          struct location *location)
{
    if (operation->kind == STORE_OP_NONE || operation->kind > STORE_OP_OTHER)
        return;
    uint32_t communicator =
        stored_look_up(&forest->process->communicators, operation->communicator);
    ARRAY_PUSH(location->operations,
               (struct operation){operation->kind,
                                  communicator == MAP_ABSENT ? NO_COMMUNICATOR : communicator,
                                  operation->peer, operation->tag});
}

/* Gives the open node all the time that no node has, which also mends an update that a kill cut
 * short. Returns the time of that which recording was off. */
static uint64_t charge_tail(struct forest *forest, struct tree *tree, uint64_t end)
{
    const struct store_location *record = tree->stored->record;
    uint64_t missing = end - record->started;
    ARRAY_EACH (node, tree->nodes)
        if (STORE_KEY_TAG(node->record.key) != STORE_TAG_CELL)
            missing -= (uint64_t)node->record.sum;
    if ((int64_t)missing <= 0)
        return 0;
    int64_t unseen =
        record->ended
            ? 0
            : (int64_t)(store_paused_until(forest->process->record.pause, end) - record->paused);
    uint64_t paused = MIN((uint64_t)MAX(unseen, 0), missing);
    struct store_node *open = &tree->nodes.items[tree->frames[tree->depth].id.index].record;
    open->sum = (int64_t)((uint64_t)open->sum + missing - paused);
    return paused;
}

/* Returns the innermost open library call, or null. */
static const struct region *close_stack(struct forest *forest, struct tree *tree, uint64_t end,
                                        struct location *location)
{
    struct run *run = forest->stored->run;
    double tick_s = forest->process->file->seconds_per_tick;
    bool orderly =
        location->ended || run->processes.items[location->process].outcome == PROCESS_FINISHED;
    uint64_t paused = charge_tail(forest, tree, end);
    struct node *node = &tree->nodes.items[tree->frames[0].id.index];
    for (size_t i = 1; i <= tree->depth; i++) {
        node = &tree->nodes.items[MIN(tree->frames[i].id.index, tree->nodes.count - 1)];
        int64_t lasted = (int64_t)(end - tree->frames[i].entered);
        node->record.max = MAX(node->record.max, lasted);
        location->open_for_s = (double)MAX(lasted, 0) * tick_s;
        if (!orderly)
            continue;
        node->record.min = MIN(node->record.min, lasted);
        const struct region *open = run_path_region(run, node->path);
        if (open->kind == STORE_KIND_USER && !(open->flags & STORE_REGION_PARAMETER))
            add_repair(forest, STORE_REPAIR_NOT_ENDED, run->paths.items[node->path].region);
    }
    location->open_path = node->path;
    location->open_site = node->site;
    if (paused) {
        tree->last_pause = paused;
        tree->last_pause_path =
            run_path(run, node->path, forest_region(forest, STORE_REGION_PAUSED));
        ARRAY_PUSH(location->rows, (struct row){tree->last_pause_path, UNKNOWN_SITE, 1,
                                                (double)paused * tick_s, NAN, NAN});
    }
    if (run_path_region(run, node->path)->kind != STORE_KIND_MPI)
        return NULL;
    const struct store_location *record = tree->stored->record;
    for (size_t i = 0; i < COUNT_OF(record->blocking); i++)
        add_operation(forest, &record->blocking[i], location);
    for (size_t i = 0; i < MIN(record->request_count, tree->request_room); i++)
        add_operation(forest, &tree->requests[i], location);
    return run_path_region(run, node->path);
}

static struct error *add_location(struct forest *forest, struct tree *tree)
{
    struct run *run = forest->stored->run;
    const struct stored_process *process = forest->process;
    const struct store_location *record = tree->stored->record;
    uint64_t ended = OBSERVE(record->ended), end = ended ? ended : process->end;
    if (record->kind != STORE_THREAD)
        end = MAX(OBSERVE(record->last), record->started);
    struct location *location = ARRAY_ADD(run->locations);
    tree->location = (uint32_t)run->locations.count;
    *location = (struct location){
        .process = process->index,
        .thread = run->processes.items[process->index].location_count++,
        .kind = record->kind == STORE_THREAD ? STORE_THREAD : STORE_DEVICE_STREAM,
        .system_id = record->system_id,
        .device = record->device,
        .ended = ended,
        .sampling = MIN(record->sampling, STORE_SAMPLED_BY_TIMER),
        .sample_rate = record->sample_rate,
        .sample_signals = record->sample_signals,
        .cpu_s = 1e-9 * (double)record->cpu_ns,
        .start_s = stored_seconds(process->file, record->started),
        .end_s = stored_seconds(process->file, end),
    };
    const struct region *open_call = tree->frames ? close_stack(forest, tree, end, location) : NULL;
    stored_load_slices(process, record, end, open_call, location);
    TRY(forest_read_channels(
        forest, tree, location,
        stored_trace_location(forest->stored, process, location, record->started, end)));
    add_rows(forest, tree, location);
    partners_load(run, tree->stored->cursor, location);
    forest_add_counts(forest, tree, location);
    run->events += location->events;
    return NULL;
}

/* A thread gets a location at its first event, and the first thread may have had none. */
static void add_idle_main_thread(struct stored_run *whole, const struct stored_process *stored)
{
    struct run *run = whole->run;
    struct process *process = &run->processes.items[stored->index];
    double lasted_s = process->end_s - process->start_s;
    struct location location = {
        stored->index,          process->location_count++,   STORE_THREAD,
        (uint32_t)process->pid, .start_s = process->start_s, .end_s = process->end_s,
        .computing_s = lasted_s};
    ARRAY_PUSH(location.rows, (struct row){ROOT_PATH, UNKNOWN_SITE, 0, lasted_s, NAN, NAN});
    stored_trace_location(whole, stored, &location, stored->record.started, stored->end);
    ARRAY_PUSH(run->locations, location);
}

static int by_start(const void *left, const void *right)
{
    const struct store_location *a = ((const struct stored_location *)left)->record,
                                *b = ((const struct stored_location *)right)->record;
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->started, b->started);
}

/* Later CPUs replace earlier ones. The time in the queue ends at its first mark, which for the
 * thread that started MPI is the start of MPI_Finalize. */
static void add_thread_fact(struct run *run, struct location *location, const char *name,
                            const char *value)
{
    if (!strcmp(name, "thread_cpus")) {
        location->cpus = run_text(run, value);
    } else if (!location->queue_known && !strcmp(name, "queued_from")) {
        location->queued_s = -1e-9 * (double)text_take_number(&value, 10);
    } else if (!location->queue_known && !strcmp(name, "queued_until")) {
        location->queued_s += 1e-9 * (double)text_take_number(&value, 10);
        location->queued_s = fmax(location->queued_s, 0);
        location->queue_known = true;
    }
}

static void add_thread_facts(struct run *run, const struct stored_process *stored)
{
    const struct process *process = &run->processes.items[stored->index];
    AUTO_MAP by_id = {0};
    for (uint32_t i = process->first_location; i < run->locations.count; i++) {
        if (!location_is_thread(&run->locations.items[i]))
            continue;
        run->locations.items[i].cpus = process->cpus;
        *stored_define(&by_id, run->locations.items[i].system_id) = i;
    }
    struct store_cursor cursor = stored->cursor;
    for (struct store_record record; store_next_record(&cursor, &record);) {
        const struct store_fact *fact = record.data;
        if (record.type != STORE_FACT)
            continue;
        const char *value = store_second_string(fact->text);
        uint32_t index = stored_look_up(&by_id, text_take_number(&value, 10));
        if (index != MAP_ABSENT && *value == ' ' && value[1])
            add_thread_fact(run, &run->locations.items[index], fact->text, value + 1);
    }
    error_free(cursor.error); /* the scan has dealt with it */
}

struct error *stored_load_locations(struct stored_run *stored, struct stored_process *process)
{
    struct run *run = stored->run;
    ARRAY_SORT(process->locations, by_start);
    run->processes.items[process->index].first_location = (uint32_t)run->locations.count;
    if (!process->locations.count || process->locations.items[0].record->kind != STORE_THREAD ||
        process->locations.items[0].record->system_id != (uint32_t)process->record.pid)
        add_idle_main_thread(stored, process);
    CLEANUP(forest_free) struct forest forest;
    TRY(forest_read(&forest, stored, process));
    for (struct tree *tree = forest.trees; tree < forest.trees + forest.tree_count; tree++)
        if (!tree->is_bystander)
            TRY(add_location(&forest, tree));
    add_thread_facts(run, process);
    stored_load_readings(stored, process);
    stored_load_grids(stored, process);
    forest_load_heap(&forest);
    forest_load_check(&forest);
    /* Whoever starts a thread usually waits for it sooner or later. */
    size_t threads = BISECT(i, process->locations.count,
                            process->locations.items[i].record->kind == STORE_THREAD);
    struct location *first =
        &run->locations.items[run->processes.items[process->index].first_location];
    first->overhead_s += THREAD_START_S * (double)(MAX(threads, 1) - 1);
    for (const struct location *each = first; each < run->locations.items + run->locations.count;
         each++)
        ARRAY_EACH (row, each->rows)
            first->overhead_s += location_is_thread(each) ? 0 : DEVICE_WORK_S * (double)row->visits;
    return NULL;
}
