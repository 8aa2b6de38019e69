/* Reads each location's nodes, and finds their places in the call tree that all locations share. */
#include "model/trees.h"

#include "base/text.h"
#include "model/cuda_callers.h"
#include "store/python.h"

#include <string.h>

enum { NOT_PLACED = MAP_ABSENT, DEEPEST_LINKED_PATH = 1 << 16, DEEPEST_INLINING = 32 };

/* A line of Python is a caller like any other, whose place tells what it is. */
static struct node unplaced_node(struct store_node record)
{
    if (STORE_KEY_TAG(record.key) == STORE_TAG_LINE)
        record.key = STORE_KEY(STORE_TAG_CALLER, 0);
    return (struct node){record, NOT_PLACED};
}

static struct error *read_tree(struct tree *tree)
{
    struct store_cursor cursor = tree->stored->cursor;
    uint64_t top = OBSERVE(tree->stored->record->top),
             requests = OBSERVE(tree->stored->record->requests);
    for (struct store_record record; store_next_record(&cursor, &record);) {
        if (record.type == STORE_NODE) {
            const struct store_node *node = record.data;
            __builtin_prefetch(node + 16);
            if (node->id.index != tree->nodes.count || node->parent >= MAX(node->id.index, 1))
                store_reject(&cursor, node, "a call-tree node is damaged");
            else
                *ARRAY_APPEND(tree->nodes) = unplaced_node(*node);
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

uint32_t forest_module(struct forest *forest, uint32_t id)
{
    if (forest->last_module.id != id + 1) {
        forest->last_module.id = id + 1;
        forest->last_module.index = stored_look_up(&forest->process->modules, id);
    }
    return forest->last_module.index;
}

uint32_t forest_region(const struct forest *forest, uint32_t id)
{
    uint32_t region = stored_look_up(&forest->process->regions, id);
    if (region != MAP_ABSENT)
        return region;
    const char *name = id == STORE_REGION_PAUSED            ? "(recording off)"
                       : id == STORE_REGION_UNKNOWN_CALLERS ? "(unknown callers)"
                                                            : "(not recorded)";
    return run_region(forest->stored->run, (struct region){.name = name, .kind = STORE_KIND_OTHER});
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (text_after(text, *prefixes))
            return true;
    return false;
}

static bool is_fortran_binding(const char *library)
{
    return starts_with_any(library,
                           (const char *[]){"libmpi_mpifh", "libmpi_usempi", "libmpichfort",
                                            "libmpichf90", "libmpifort", NULL});
}

bool forest_is_plumbing(const char *library, uint32_t path)
{
    return is_fortran_binding(library) || is_stave_library(library) || is_openmp_library(library) ||
           (path == ROOT_PATH &&
            starts_with_any(library, (const char *[]){"libc.so", "libc-2", "libpthread", NULL}));
}

static uint32_t function_region(struct run *run, const struct code *code)
{
    return run_region(run,
                      (struct region){code->site.function, code->site.file, code->declared_line,
                                      STORE_KIND_FUNCTION, 0, code->site.library});
}

/* How many of a place's functions, from the outermost in, are already at the end of the path. */
static size_t count_present(const struct run *run, uint32_t path, const struct code *chain,
                            size_t length)
{
    const char *inner[DEEPEST_INLINING];
    size_t count = 0;
    for (; path != ROOT_PATH && count < DEEPEST_INLINING; path = run->paths.items[path].parent) {
        const struct region *region = run_path_region(run, path);
        if (region->flags & STORE_REGION_PARALLEL && chain->hidden)
            inner[count++] = chain->site.function; /* the region stands for its outlined body */
        else if (region->kind == STORE_KIND_FUNCTION)
            inner[count++] = region->name;
        else
            continue;
        if (strcmp(inner[count - 1], chain->site.function) != 0)
            continue;
        size_t present = 1;
        while (present < MIN(count, length) &&
               !strcmp(inner[count - 1 - present], chain[present].site.function))
            present++;
        return present;
    }
    return 0;
}

/* In a stripped file an outlined body has no telling name, but its region is named after it. */
static bool is_body_of(const struct region *region, const char *function)
{
    const char *place = region->flags & STORE_REGION_PLACED && region->flags & STORE_REGION_BODY
                            ? strchr(region->name, '@')
                            : NULL;
    return place && !strcmp(place + 1, function);
}

static struct step compiled_step(struct forest *forest, uint32_t path, uint64_t place,
                                 bool outermost)
{
    struct run *run = forest->stored->run;
    size_t length;
    const struct code *chain =
        stored_expand(forest->stored, forest->process, place, SYMBOL_RETURN_ADDRESS, &length);
    struct step step = {path, UNKNOWN_SITE};
    /* Under user regions alone, the callers start at the thread's root too. */
    uint32_t code_path = path;
    while (code_path != ROOT_PATH && run_path_region(run, code_path)->kind == STORE_KIND_USER)
        code_path = run->paths.items[code_path].parent;
    bool shown = !forest_is_plumbing(chain->site.library, code_path);
    if (shown && is_system_library(chain->site.library)) {
        /* The function that the program called stands for its insides, and has the caller's line.
         */
        if (!chain->hidden && !is_system_library(run_path_region(run, path)->library))
            step.path = run_path(run, path, function_region(run, chain));
    } else if (shown) {
        for (size_t i = outermost ? count_present(run, path, chain, length) : 0; i < length; i++)
            if (!chain[i].hidden &&
                !is_body_of(run_path_region(run, step.path), chain[i].site.function))
                step.path = run_path(run, step.path, function_region(run, &chain[i]));
        if (!chain->hidden || chain[length - 1].site.file)
            step.site = run_site(run, chain[length - 1].site);
    }
    return step;
}

/* The ranks of a job mostly have the same nodes, so what a place leads to is found once for all. */
enum placing { AS_CALLER, AS_OUTERMOST_CALLER, AS_FUNCTION, AS_CALL /* plus the region */ };

struct placement {
    struct step step;
    bool hidden;
    bool has_callers_site;
};

struct placements {
    struct map index;
    ARRAY(struct placement) known;
};

void stored_free_placements(struct placements *placements)
{
    if (!placements)
        return;
    map_free(&placements->index);
    free(placements->known.items);
    free(placements);
}

/* Its path is NOT_PLACED at first. Valid until the next call. */
static struct placement *placement_of(struct forest *forest, uint32_t path, uint64_t place,
                                      uint32_t placing)
{
    struct stored_run *stored = forest->stored;
    if (!stored->placements)
        stored->placements = allocate(1, sizeof *stored->placements);
    uint64_t key[] = {STORE_PLACE(forest_module(forest, STORE_PLACE_MODULE(place)), place),
                      (uint64_t)path << 32 | placing};
    return MAP_ITEM(&stored->placements->index, stored->placements->known, key, sizeof key,
                    (struct placement){{NOT_PLACED}});
}

/* What Python's places mean is the process's own affair. */
static bool is_compiled_alone(const struct forest *forest, uint64_t place)
{
    return !forest->python.has_frames && STORE_PLACE_MODULE(place) < STORE_PYTHON_CALLING_MODULE;
}

struct step forest_step(struct forest *forest, uint32_t path, uint64_t place, bool outermost)
{
    if (is_compiled_alone(forest, place)) {
        struct placement *known =
            placement_of(forest, path, place, outermost ? AS_OUTERMOST_CALLER : AS_CALLER);
        if (known->step.path == NOT_PLACED)
            known->step = compiled_step(forest, path, place, outermost);
        return known->step;
    }
    uint64_t key[] = {place, (uint64_t)path << 1 | outermost};
    uint32_t *index = map_put(&forest->step_index, key, sizeof key);
    if (*index != MAP_ABSENT)
        return forest->steps.items[*index];
    struct step step = {path, UNKNOWN_SITE};
    if (!forest_python_step(forest, place, outermost, &step))
        step = compiled_step(forest, path, place, outermost);
    *index = (uint32_t)forest->steps.count;
    ARRAY_PUSH(forest->steps, step);
    return step;
}

static void place_caller(struct forest *forest, struct node *node, const struct node *parent)
{
    bool outermost = STORE_KEY_TAG(parent->record.key) != STORE_TAG_CALLER;
    struct step step =
        forest_step(forest, parent->path, node->record.place,
                    outermost && parent->record.key !=
                                     STORE_KEY(STORE_TAG_REGION, STORE_REGION_UNKNOWN_CALLERS));
    node->path = step.path;
    node->site = step.site || outermost ? step.site : parent->site;
}

static void place_function(struct forest *forest, struct node *node, uint32_t parent)
{
    struct run *run = forest->stored->run;
    struct placement *known = placement_of(forest, parent, node->record.place, AS_FUNCTION);
    if (known->step.path == NOT_PLACED) {
        size_t length;
        const struct code *function = stored_expand(forest->stored, forest->process,
                                                    node->record.place, SYMBOL_FUNCTION, &length);
        known->hidden = function->hidden;
        known->step.path =
            known->hidden ? parent : run_path(run, parent, function_region(run, function));
    }
    node->hidden = known->hidden;
    node->path = known->step.path;
}

static struct placement find_call(struct forest *forest, const struct tree *tree,
                                  const struct node *node, const struct node *caller,
                                  uint32_t region)
{
    uint32_t parent = caller->path;
    struct run *run = forest->stored->run;
    struct placement call = {0};
    struct site site =
        stored_resolve(forest->stored, forest->process, node->record.place, SYMBOL_RETURN_ADDRESS);
    bool is_pythons = forest_is_python_plumbing(forest, node->record.place);
    if (is_pythons)
        site = (struct site){.function = "Python", .library = site.library};
    if (run->regions.items[region].flags & STORE_REGION_UNSHOWN) {
        call.hidden = true;
    } else if (run->regions.items[region].flags & STORE_REGION_PLACED) {
        struct region placed = run->regions.items[region];
        uint32_t given = stored_look_up(&forest->process->constructs, node->record.place);
        site = given == MAP_ABSENT ? site : run->sites.items[given];
        AUTO_FREE char *name = site.file ? format_string("%s @%s:%u", placed.name,
                                                         text_base_name(site.file), site.line)
                                         : format_string("%s @%s", placed.name, site.function);
        region = run_region(run, (struct region){name, site.file, site.line, placed.kind,
                                                 placed.flags, .paradigm = placed.paradigm});
    } else if (run->regions.items[region].kind == STORE_KIND_IO ||
               run->regions.items[region].kind == STORE_KIND_MEMORY) {
        call.step.site = forest_programs_site(forest, tree, node);
    } else if (run->regions.items[region].paradigm == STORE_PARADIGM_CUDA) {
        struct step own = forest_cuda_caller(forest, tree, caller, run->regions.items[region].name);
        parent = own.path;
        call.step.site = own.site;
    } else if (is_fortran_binding(site.library)) {
        /* The binding of MPI_Gatherv asks for the communicator's size; the program did not. */
        const struct region *called = &run->regions.items[region];
        const char *stem = strchr(called->name, '_');
        call.hidden =
            called->flags & STORE_REGION_HELPER && stem && !strcasestr(site.function, stem);
        call.has_callers_site = true;
    } else if (is_pythons || (forest->python.has_frames && !site.file && caller->site)) {
        call.step.site = caller->site;
    } else {
        call.step.site = run_site(run, site);
    }
    call.step.path = call.hidden ? parent : run_path(run, parent, region);
    return call;
}

/* Other calls depend on their process, or on the nodes above them. */
static bool is_alike_everywhere(const struct forest *forest, const struct region *region)
{
    return region->kind != STORE_KIND_IO && region->kind != STORE_KIND_MEMORY &&
           region->paradigm != STORE_PARADIGM_CUDA &&
           !(region->flags & STORE_REGION_PLACED && forest->process->constructs.count);
}

static void place_call(struct forest *forest, const struct tree *tree, struct node *node,
                       const struct node *caller)
{
    uint32_t region = forest_region(forest, STORE_KEY_TAG(node->record.key));
    uint64_t place = node->record.place;
    struct placement own = {{NOT_PLACED}}, *call = &own;
    if (is_compiled_alone(forest, place) &&
        is_alike_everywhere(forest, &forest->stored->run->regions.items[region]))
        call = placement_of(forest, caller->path, place, AS_CALL + region);
    if (call->step.path == NOT_PLACED)
        *call = find_call(forest, tree, node, caller, region);
    node->path = call->step.path;
    node->hidden = call->hidden;
    node->site = call->has_callers_site && STORE_KEY_TAG(caller->record.key) == STORE_TAG_CALLER
                     ? caller->site
                     : call->step.site;
}

/* False if the node is a task's root, and the node that it names has no path yet. */
static bool place_link(struct forest *forest, struct node *node, bool last_chance)
{
    uint32_t index = stored_look_up(&forest->tree_index, node->record.place >> 32);
    const struct tree *owner = index == MAP_ABSENT ? NULL : &forest->trees[index];
    uint32_t target = (uint32_t)node->record.place;
    if (owner && target < owner->placed)
        node->path = owner->nodes.items[target].path;
    else if (last_chance || !owner || target >= owner->nodes.count)
        node->path = ROOT_PATH;
    return node->path != NOT_PLACED;
}

static bool place_node(struct forest *forest, struct tree *tree, struct node *node,
                       bool last_chance)
{
    struct run *run = forest->stored->run;
    const struct store_node *record = &node->record;
    unsigned tag = STORE_KEY_TAG(record->key);
    const struct node *above = &tree->nodes.items[record->parent];
    uint32_t parent = record->id.index ? above->path : ROOT_PATH;
    if (tag == STORE_TAG_LINK)
        return place_link(forest, node, last_chance);
    bool unused = !record->visits && !record->sum &&
                  record->key == STORE_KEY(STORE_TAG_REGION, STORE_REGION_LOST);
    if (!record->id.index || unused || tree->is_bystander ||
        (tag >= STORE_TAG_CALL_END && tag != STORE_TAG_REGION && tag != STORE_TAG_CALLER) ||
        run->paths.items[parent].depth >= DEEPEST_LINKED_PATH) {
        node->path = parent;
        node->hidden = true;
    } else if (tag == STORE_TAG_REGION) {
        uint32_t region = forest_region(forest, (uint32_t)record->key);
        node->path = run_path(run, parent, region);
        forest_note_python_visits(forest, region);
    } else if (tag == STORE_TAG_FUNCTION) {
        place_function(forest, node, parent);
    } else if (tag == STORE_TAG_CALLER) {
        place_caller(forest, node, above);
    } else {
        place_call(forest, tree, node, above);
    }
    return true;
}

/* A link names a node that is older than itself, so going round the trees always makes progress.
 * Only damage makes a cycle. */
static void place_nodes(struct forest *forest, size_t tree_count)
{
    for (bool stuck = false, waiting = true; waiting;) {
        bool progress = false;
        waiting = false;
        for (struct tree *tree = forest->trees; tree < forest->trees + tree_count; tree++) {
            while (tree->placed < tree->nodes.count &&
                   place_node(forest, tree, &tree->nodes.items[tree->placed], stuck)) {
                tree->placed++;
                progress = true;
            }
            waiting |= tree->placed < tree->nodes.count;
        }
        stuck = !progress;
    }
}

/* Libraries start threads of their own, which mostly sleep and would only blur the profile. */
static bool is_bystander(const struct stored_process *process, const struct tree *tree)
{
    const struct store_location *record = tree->stored->record;
    if (record->kind != STORE_THREAD || record->system_id == (uint32_t)process->record.pid)
        return false;
    ARRAY_EACH (node, tree->nodes)
        if ((node->record.visits && !STORE_IS_COUNTER_CELL(node->record.key) &&
             node->record.key != STORE_KEY(STORE_TAG_REGION, STORE_REGION_PAUSED)) ||
            STORE_KEY_TAG(node->record.key) == STORE_TAG_LINK)
            return false;
    double lived_s = (double)((record->ended ? record->ended : process->end) - record->started) *
                     process->file->seconds_per_tick;
    return !tree->stored->channels.count || 1e-9 * (double)record->cpu_ns < BUSY_SHARE * lived_s;
}

struct error *forest_read(struct forest *forest, struct stored_run *stored,
                          struct stored_process *process)
{
    size_t count = process->locations.count;
    *forest = (struct forest){stored, process, allocate(count, sizeof *forest->trees), count};
    for (size_t i = 0; i < count; i++) {
        forest->trees[i].stored = &process->locations.items[i];
        *stored_define(&forest->tree_index, process->locations.items[i].cursor.stream) =
            (uint32_t)i;
        TRY(read_tree(&forest->trees[i]));
        forest->trees[i].is_bystander = is_bystander(process, &forest->trees[i]);
    }
    forest_define_python(forest);
    place_nodes(forest, count);
    return NULL;
}

void forest_free(struct forest *forest)
{
    for (size_t i = 0; i < forest->tree_count; i++)
        free(forest->trees[i].nodes.items);
    free(forest->trees);
    free(forest->steps.items);
    map_free(&forest->tree_index);
    map_free(&forest->step_index);
}
