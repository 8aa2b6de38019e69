/* Turns each location's nodes into rows of the shared call tree, and closes what was left open. */
#include "model/stored.h"

#include "base/text.h"
#include "store/events.h"

#include <math.h>
#include <string.h>

/* What an event costs, in clock reads; bench/ measures both. */
#define PROBED_VISIT_READS 2.6
#define MPI_CALL_READS 5.0

enum { NOT_PLACED = MAP_ABSENT, DEEPEST_LINKED_PATH = 1 << 16 };

struct node {
    struct store_node record; /* a copy, since a live one changes */
    uint32_t path, site;
    bool hidden; /* its time belongs to its parent */
};

struct tree {
    const struct stored_location *stored;
    ARRAY(struct node) nodes;
    const struct store_frame *frames;
    size_t depth;
    const struct store_operation *requests;
    size_t request_room;
    size_t placed; /* the nodes below this have their paths */
};

struct loading {
    struct stored_run *stored;
    struct stored_process *process;
    struct tree *trees;
    struct map tree_index; /* by stream */
};

static struct error *read_tree(struct tree *tree)
{
    struct store_cursor cursor = tree->stored->cursor;
    uint64_t top = OBSERVE(tree->stored->record->top),
             requests = OBSERVE(tree->stored->record->requests);
    for (struct store_record record; store_next_record(&cursor, &record);) {
        if (record.type == STORE_NODE) {
            const struct store_node *node = record.data;
            if (node->id.index != tree->nodes.count || node->parent >= MAX(node->id.index, 1))
                store_reject(&cursor, node, "a call-tree node is damaged");
            else
                ARRAY_PUSH(tree->nodes, (struct node){*node, NOT_PLACED});
        } else if (record.type == STORE_STACK) {
            uint64_t depth =
                (top - record.address - sizeof(struct store_stack)) / sizeof(struct store_frame);
            if (depth < (record.size - sizeof(struct store_stack)) / sizeof(struct store_frame)) {
                tree->frames = ((const struct store_stack *)record.data)->frames;
                tree->depth = depth;
            }
        } else if (record.type == STORE_REQUESTS &&
                   record.address + sizeof(struct store_requests) == requests) {
            tree->requests = ((const struct store_requests *)record.data)->operations;
            tree->request_room =
                (record.size - sizeof(struct store_requests)) / sizeof *tree->requests;
        }
    }
    /* After salvage, or in a live run, the stack may name nodes that were not read. */
    for (size_t i = 0; tree->frames && i <= tree->depth; i++) {
        if (tree->frames[i].id.index < tree->nodes.count)
            continue;
        tree->frames = i ? tree->frames : NULL;
        tree->depth = i ? i - 1 : 0;
    }
    return cursor.error;
}

static uint32_t named_region(const struct loading *loading, uint32_t id)
{
    uint32_t region = stored_look_up(&loading->process->regions, id);
    if (region != MAP_ABSENT)
        return region;
    const char *name = id == STORE_REGION_PAUSED ? "(recording off)" : "(not recorded)";
    return run_region(loading->stored->run,
                      (struct region){.name = name, .kind = STORE_KIND_OTHER});
}

static bool is_fortran_binding(const char *library)
{
    static const char *const prefixes[] = {"libmpi_mpifh", "libmpi_usempi", "libmpichfort",
                                           "libmpichf90", "libmpifort"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_after(library, prefixes[i]))
            return true;
    return false;
}

static void place_call(const struct loading *loading, struct node *node, uint32_t parent)
{
    struct run *run = loading->stored->run;
    uint32_t region = named_region(loading, STORE_KEY_TAG(node->record.key));
    struct site site = stored_resolve(loading->stored, loading->process, node->record.place,
                                      SYMBOL_RETURN_ADDRESS);
    if (run->regions.items[region].flags & STORE_REGION_PLACED) {
        struct region placed = run->regions.items[region];
        AUTO_FREE char *name = site.file ? format_string("%s @%s:%u", placed.name,
                                                         text_base_name(site.file), site.line)
                                         : format_string("%s @%s", placed.name, site.function);
        region =
            run_region(run, (struct region){name, site.file, site.line, placed.kind, placed.flags});
    } else if (is_fortran_binding(site.library)) {
        /* The binding of MPI_Gatherv asks for the communicator's size; the program did not. */
        const struct region *called = &run->regions.items[region];
        const char *stem = strchr(called->name, '_');
        node->hidden =
            called->flags & STORE_REGION_HELPER && stem && !strcasestr(site.function, stem);
    } else {
        node->site = run_site(run, site);
    }
    node->path = node->hidden ? parent : run_path(run, parent, region);
}

/* False if the node is a task's root, and the node that it names has no path yet. */
static bool place_link(const struct loading *loading, struct node *node, bool last_chance)
{
    uint32_t index = stored_look_up(&loading->tree_index, node->record.place >> 32);
    const struct tree *owner = index == MAP_ABSENT ? NULL : &loading->trees[index];
    uint32_t target = (uint32_t)node->record.place;
    if (owner && target < owner->placed)
        node->path = owner->nodes.items[target].path;
    else if (last_chance || !owner || target >= owner->nodes.count)
        node->path = ROOT_PATH;
    return node->path != NOT_PLACED;
}

static bool place_node(const struct loading *loading, struct tree *tree, struct node *node,
                       bool last_chance)
{
    struct run *run = loading->stored->run;
    const struct store_node *record = &node->record;
    unsigned tag = STORE_KEY_TAG(record->key);
    uint32_t parent = record->id.index ? tree->nodes.items[record->parent].path : ROOT_PATH;
    if (tag == STORE_TAG_LINK)
        return place_link(loading, node, last_chance);
    bool unused = !record->visits && !record->sum &&
                  record->key == STORE_KEY(STORE_TAG_REGION, STORE_REGION_LOST);
    if (!record->id.index || unused || (tag >= STORE_TAG_CALL_END && tag != STORE_TAG_REGION) ||
        run->paths.items[parent].depth >= DEEPEST_LINKED_PATH) {
        node->path = parent;
        node->hidden = true;
    } else if (tag == STORE_TAG_REGION) {
        node->path = run_path(run, parent, named_region(loading, (uint32_t)record->key));
    } else if (tag == STORE_TAG_FUNCTION) {
        struct site function =
            stored_resolve(loading->stored, loading->process, record->place, SYMBOL_FUNCTION);
        node->path = run_path(run, parent,
                              run_region(run, (struct region){function.function, function.file,
                                                              function.line, STORE_KIND_FUNCTION}));
    } else {
        place_call(loading, node, parent);
    }
    return true;
}

/* A link names a node that is older than itself, so going round the trees always makes progress.
 * Only damage makes a cycle. */
static void place_nodes(const struct loading *loading, size_t tree_count)
{
    for (bool stuck = false, waiting = true; waiting;) {
        bool progress = false;
        waiting = false;
        for (struct tree *tree = loading->trees; tree < loading->trees + tree_count; tree++) {
            while (tree->placed < tree->nodes.count &&
                   place_node(loading, tree, &tree->nodes.items[tree->placed], stuck)) {
                tree->placed++;
                progress = true;
            }
            waiting |= tree->placed < tree->nodes.count;
        }
        stuck = !progress;
    }
}

static void add_repair(const struct loading *loading, enum store_repair repair,
                       uint32_t region_index)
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
    struct run *run = loading->stored->run;
    struct region region = run->regions.items[region_index];
    if (repair >= STORE_REPAIR_END)
        return;
    struct problem *problem =
        run_problem(run, "region_repair", run->processes.items[loading->process->index].rank,
                    "region \"%s\" %s", region.name, faults[repair]);
    problem->file = region.file;
    problem->line = region.line;
}

static double as_number(int64_t stored, bool is_integer)
{
    double real;
    memcpy(&real, &stored, sizeof real);
    return is_integer ? (double)stored : real;
}

static void add_value(const struct loading *loading, const struct tree *tree,
                      const struct node *node, struct location *location)
{
    const struct store_node *cell = &node->record;
    uint32_t id = (uint32_t)cell->key;
    uint32_t metric =
        id <= STORE_BYTES_WRITTEN ? id : stored_look_up(&loading->process->metrics, id);
    if (metric == MAP_ABSENT || !cell->visits)
        return;
    bool is_integer = loading->stored->run->metrics.items[metric].is_integer;
    ARRAY_PUSH(location->values,
               (struct value){node->path, tree->nodes.items[cell->parent].site, metric,
                              MIN(STORE_CELL_BUCKET(cell->key), STORE_BUCKETS - 1), cell->visits,
                              as_number(cell->sum, is_integer), as_number(cell->min, is_integer),
                              as_number(cell->max, is_integer)});
}

static void add_rows(const struct loading *loading, const struct tree *tree,
                     struct location *location)
{
    double tick_s = loading->process->file->seconds_per_tick, reads = 0;
    ARRAY_EACH (node, tree->nodes) {
        const struct store_node *record = &node->record;
        unsigned tag = STORE_KEY_TAG(record->key);
        if (tag == STORE_TAG_CELL) {
            add_value(loading, tree, node, location);
        } else if (tag == STORE_TAG_REPAIR) {
            add_repair(loading, STORE_CELL_BUCKET(record->key),
                       named_region(loading, (uint32_t)record->key));
        } else if (record->visits || record->sum) {
            bool own = !node->hidden && tag != STORE_TAG_LINK;
            ARRAY_PUSH(
                location->rows,
                (struct row){
                    node->path, node->site, own ? record->visits : 0,
                    (double)MAX(record->sum, 0) * tick_s,
                    own && record->min != INT64_MAX ? (double)MAX(record->min, 0) * tick_s : NAN,
                    own && record->max != INT64_MIN ? (double)MAX(record->max, 0) * tick_s : NAN});
            reads += (double)record->visits *
                     (tag == STORE_TAG_FUNCTION ? PROBED_VISIT_READS : MPI_CALL_READS);
        }
    }
    if (location->kind == STORE_THREAD)
        location->overhead_s = reads * loading->process->record.read_cost / 256 * tick_s;
}

static void add_operation(const struct loading *loading, const struct store_operation *operation,
                          struct location *location)
{
    if (operation->kind == STORE_OP_NONE || operation->kind > STORE_OP_OTHER)
        return;
    uint32_t communicator =
        stored_look_up(&loading->process->communicators, operation->communicator);
    ARRAY_PUSH(location->operations,
               (struct operation){operation->kind,
                                  communicator == MAP_ABSENT ? NO_COMMUNICATOR : communicator,
                                  operation->peer, operation->tag});
}

/* Gives the open node all the time that no node has, which also mends an update that a kill cut
 * short. Returns the time of that which recording was off. */
static uint64_t charge_tail(const struct loading *loading, struct tree *tree, uint64_t end)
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
            : (int64_t)(store_paused_until(loading->process->record.pause, end) - record->paused);
    uint64_t paused = MIN((uint64_t)MAX(unseen, 0), missing);
    struct store_node *open = &tree->nodes.items[tree->frames[tree->depth].id.index].record;
    open->sum = (int64_t)((uint64_t)open->sum + missing - paused);
    return paused;
}

/* Returns the innermost open library call, or null. */
static const struct region *close_stack(const struct loading *loading, struct tree *tree,
                                        uint64_t end, struct location *location)
{
    struct run *run = loading->stored->run;
    double tick_s = loading->process->file->seconds_per_tick;
    bool orderly =
        location->ended || run->processes.items[location->process].outcome == PROCESS_FINISHED;
    uint64_t paused = charge_tail(loading, tree, end);
    struct node *node = &tree->nodes.items[tree->frames[0].id.index];
    for (size_t i = 1; i <= tree->depth; i++) {
        node = &tree->nodes.items[MIN(tree->frames[i].id.index, tree->nodes.count - 1)];
        int64_t lasted = (int64_t)(end - tree->frames[i].entered);
        node->record.max = MAX(node->record.max, lasted);
        location->open_for_s = (double)MAX(lasted, 0) * tick_s;
        if (!orderly)
            continue;
        node->record.min = MIN(node->record.min, lasted);
        if (run_path_region(run, node->path)->kind == STORE_KIND_USER)
            add_repair(loading, STORE_REPAIR_NOT_ENDED, run->paths.items[node->path].region);
    }
    location->open_path = node->path;
    location->open_site = node->site;
    if (paused)
        ARRAY_PUSH(
            location->rows,
            (struct row){run_path(run, node->path, named_region(loading, STORE_REGION_PAUSED)),
                         UNKNOWN_SITE, 1, (double)paused * tick_s, NAN, NAN});
    if (run_path_region(run, node->path)->kind != STORE_KIND_MPI)
        return NULL;
    const struct store_location *record = tree->stored->record;
    for (size_t i = 0; i < COUNT_OF(record->blocking); i++)
        add_operation(loading, &record->blocking[i], location);
    for (size_t i = 0; i < MIN(record->request_count, tree->request_room); i++)
        add_operation(loading, &tree->requests[i], location);
    return run_path_region(run, node->path);
}

static struct error *count_channels(const struct stored_location *stored, struct location *location)
{
    ARRAY_EACH (channel, stored->channels) {
        struct store_cursor cursor = *channel;
        for (struct store_record record; store_next_record(&cursor, &record);) {
            location->samples += record.type == STORE_SAMPLE;
            if (record.type != STORE_EVENTS)
                continue;
            struct store_event_reader reader;
            store_events_read(&reader, record.data);
            for (struct store_event event; store_events_next(&reader, &event);)
                location->events++;
            if (reader.damaged)
                store_reject(&cursor, reader.at, "a trace event is damaged");
        }
        TRY(cursor.error);
    }
    return NULL;
}

static struct error *add_location(const struct loading *loading, struct tree *tree)
{
    struct run *run = loading->stored->run;
    const struct stored_process *process = loading->process;
    const struct store_location *record = tree->stored->record;
    uint64_t ended = OBSERVE(record->ended), end = ended ? ended : process->end;
    struct location *location = ARRAY_ADD(run->locations);
    *location = (struct location){
        .process = process->index,
        .thread = run->processes.items[process->index].location_count++,
        .kind = record->kind == STORE_THREAD ? STORE_THREAD : STORE_DEVICE_STREAM,
        .system_id = record->system_id,
        .device = record->device,
        .ended = ended,
        .start_s = stored_seconds(process->file, record->started),
        .end_s = stored_seconds(process->file, end),
    };
    const struct region *open_call =
        tree->frames ? close_stack(loading, tree, end, location) : NULL;
    stored_load_slices(process, record, end, open_call, location);
    add_rows(loading, tree, location);
    TRY(count_channels(tree->stored, location));
    run->events += location->events;
    return NULL;
}

/* A thread gets a location at its first event, and the first thread may have had none. */
static void add_idle_main_thread(struct run *run, const struct stored_process *stored)
{
    struct process *process = &run->processes.items[stored->index];
    double lasted_s = process->end_s - process->start_s;
    struct location location = {
        stored->index,          process->location_count++,   STORE_THREAD,
        (uint32_t)process->pid, .start_s = process->start_s, .end_s = process->end_s,
        .computing_s = lasted_s};
    ARRAY_PUSH(location.rows, (struct row){ROOT_PATH, UNKNOWN_SITE, 0, lasted_s, NAN, NAN});
    ARRAY_PUSH(run->locations, location);
}

static int by_start(const void *left, const void *right)
{
    const struct store_location *a = ((const struct stored_location *)left)->record,
                                *b = ((const struct stored_location *)right)->record;
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->started, b->started);
}

struct error *stored_load_locations(struct stored_run *stored, struct stored_process *process)
{
    struct run *run = stored->run;
    size_t count = process->locations.count;
    ARRAY_SORT(process->locations, by_start);
    run->processes.items[process->index].first_location = (uint32_t)run->locations.count;
    if (!count || process->locations.items[0].record->system_id != (uint32_t)process->record.pid)
        add_idle_main_thread(run, process);

    struct loading loading = {stored, process, allocate(count, sizeof *loading.trees)};
    struct error *error = NULL;
    for (size_t i = 0; i < count && !error; i++) {
        loading.trees[i].stored = &process->locations.items[i];
        *stored_define(&loading.tree_index, process->locations.items[i].cursor.stream) =
            (uint32_t)i;
        error = read_tree(&loading.trees[i]);
    }
    place_nodes(&loading, count);
    for (size_t i = 0; i < count; i++) {
        if (!error)
            error = add_location(&loading, &loading.trees[i]);
        free(loading.trees[i].nodes.items);
    }
    free(loading.trees);
    map_free(&loading.tree_index);
    return error;
}
