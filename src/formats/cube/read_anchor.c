#include "formats/cube/anchor.h"

#include "base/id_map.h"
#include "base/text.h"
#include "formats/totals/escape.h"
#include "formats/totals/import.h"
#include "formats/totals/xml.h"
#include "model/roles.h"

#include <string.h>

enum { DEEPEST_METRIC = 64 };
#define ARGUMENT_COUNT_NOTE "Score-P::ProgramArguments::numberOfArguments"

struct defined_group {
    const char *name, *creator;
    struct process process;
    bool is_process;
    uint32_t index; /* of its process in the run, plus 1 */
};

struct defined_location {
    uint32_t column, group, rank;
    const char *type;
};

struct reading {
    struct anchor *anchor;
    struct run *run;
    ARRAY(struct defined_group) groups;
    ARRAY(struct defined_location) locations;
    struct id_map region_ids; /* only those that are not their region's index */
    uint32_t open_metric, metric_depth, open_node;
    const char *host, *key, *value;
};

#define LAST(array) (&(array).items[(array).count - 1])
/* Most differ in their first letter. */
#define IS(text, word) (*(text) == *(word) && !strcmp(text, word))

static const char *keep(struct reading *reading, const char *text)
{
    char *copy = arena_copy(&reading->anchor->strings, text);
    return reading->anchor->is_ours ? text_unescape(copy) : copy;
}

static struct error *take_index(const char **attributes, const char *name, uint32_t *index)
{
    const char *text = xml_attribute(attributes, name);
    return text_to_index(text, INT32_MAX, index) ? NULL
                                                 : error_new("%s=\"%.40s\" is no id", name, text);
}

static struct error *start_metric(struct reading *reading, const char **attributes)
{
    const char *type = xml_attribute(attributes, "type");
    struct stored_metric metric = {.parent = reading->open_metric,
                                   .is_inclusive = IS(type, "INCLUSIVE") || IS(type, "SIMPLE"),
                                   .is_ghost = IS(xml_attribute(attributes, "viztype"), "GHOST"),
                                   .is_derived = strstr(type, "DERIVED"),
                                   .name = "",
                                   .type = "",
                                   .unit = ""};
    TRY(take_index(attributes, "id", &metric.id));
    if (++reading->metric_depth > DEEPEST_METRIC)
        return error_new("metrics are nested more than %d deep", DEEPEST_METRIC);
    reading->open_metric = (uint32_t)reading->anchor->metrics.count;
    ARRAY_PUSH(reading->anchor->metrics, metric);
    return NULL;
}

static struct error *start_region(struct reading *reading, const char **attributes)
{
    struct defined_region region = {"", "", "", "",
                                    keep(reading, xml_attribute(attributes, "mod"))};
    TRY(take_index(attributes, "id", &region.id));
    text_to_index(xml_attribute(attributes, "begin"), INT32_MAX, &region.line);
    if (region.id != reading->anchor->regions.count)
        *id_map_put(&reading->region_ids, region.id) = reading->anchor->regions.count;
    ARRAY_PUSH(reading->anchor->regions, region);
    return NULL;
}

static enum store_paradigm paradigm_of(const struct defined_region *region)
{
    for (enum store_paradigm each = STORE_PARADIGM_NONE + 1; each < STORE_PARADIGM_END; each++)
        if (IS(region->paradigm, paradigm_name(each)))
            return each;
    return STORE_PARADIGM_NONE;
}

static enum store_region_kind kind_of(const struct defined_region *region)
{
    static const char *const devices[] = {"hip", "opencl", "openacc", "openmp_target"};
    if (paradigm_of(region) == STORE_PARADIGM_SHMEM)
        return STORE_KIND_MPI;
    if (IS(region->role, "artificial"))
        return STORE_KIND_OTHER;
    char paradigm[24];
    struct text copy = text_in(paradigm, sizeof paradigm);
    text_add(&copy, region->paradigm);
    paradigm[strcspn(paradigm, ":")] = '\0';
    for (enum store_region_kind kind = 0; kind <= STORE_KIND_OTHER; kind++)
        if (IS(paradigm, paradigm_names[kind]))
            return kind;
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (IS(paradigm, devices[i]))
            return STORE_KIND_DEVICE;
    return STORE_KIND_FUNCTION;
}

static uint32_t region_index(struct run *run, struct defined_region *defined)
{
    if (defined->index)
        return defined->index;
    /* Not a file, but a group such as MPI. */
    bool is_group = !defined->line && !strpbrk(defined->file, "./");
    struct region region = region_recognised(
        (struct region){defined->name, is_group ? NULL : defined->file, defined->line,
                        kind_of(defined), .paradigm = paradigm_of(defined)});
    if (strstr(defined->role, "phase"))
        region.flags |= STORE_REGION_PHASE;
    if (region.kind == STORE_KIND_OPENMP && strchr(region.name, '@'))
        region.flags |= STORE_REGION_PLACED;
    if (defined->note)
        note_take_region(run, &region, defined->note);
    if (IS(defined->role, CUBE_KERNEL_ROLE))
        region.flags |= STORE_REGION_KERNEL;
    if (IS(defined->role, CUBE_TRANSFER_ROLE) && defined->note)
        region.flags |= STORE_REGION_TRANSFER;
    return defined->index = run_region(run, region);
}

static struct error *start_node(struct reading *reading, const char **attributes)
{
    struct anchor *anchor = reading->anchor;
    struct run *run = reading->run;
    uint32_t id, parent = reading->open_node;
    TRY(take_index(attributes, "calleeId", &id));
    const uint64_t *listed = id_map_find(&reading->region_ids, id);
    size_t index = listed ? *listed : id;
    if (index >= reading->anchor->regions.count || reading->anchor->regions.items[index].id != id)
        return error_new("a call path names region %u, which is not defined", id);
    struct defined_region *region = &reading->anchor->regions.items[index];
    bool is_artificial = IS(region->role, "artificial");
    if (parent == NO_NODE && is_artificial && IS(region->paradigm, "measurement") &&
        !anchor->is_ours && !*run->command && !IS(region->name, "TASKS"))
        run->command = run_text(run, *region->mangled ? region->mangled : region->name);

    struct call_node node = {parent == NO_NODE ? ROOT_PATH : anchor->nodes.items[parent].path,
                             .region = (uint32_t)index};
    if (!region->is_root)
        node.path = run_path(run, node.path, region_index(run, region));
    node.is_task_root = is_artificial && IS(region->name, "TASKS") && !anchor->is_ours;
    if (node.is_task_root)
        run->regions.items[region->index].flags |= STORE_REGION_PARALLEL;
    reading->open_node = (uint32_t)anchor->nodes.count;
    ARRAY_PUSH(anchor->nodes, node);
    ARRAY_PUSH(anchor->tree, (struct tree_node){parent});
    return NULL;
}

static struct error *start_location(struct reading *reading, const char **attributes)
{
    struct defined_location location = {.group = (uint32_t)reading->groups.count - 1, .type = ""};
    TRY(take_index(attributes, "Id", &location.column));
    if (!reading->groups.count)
        return error_new("a location is in no group");
    if (reading->locations.count == MOST_LOCATIONS)
        return error_new("there are more than %d locations", MOST_LOCATIONS);
    ARRAY_PUSH(reading->locations, location);
    return NULL;
}

static struct error *on_start(void *context, const char *name, const char **attributes)
{
    struct reading *reading = context;
    if (IS(name, "attr")) {
        reading->key = keep(reading, xml_attribute(attributes, "key"));
        reading->value = keep(reading, xml_attribute(attributes, "value"));
    } else if (IS(name, "parameter") && reading->open_node != NO_NODE) {
        struct call_node *node = &reading->anchor->nodes.items[reading->open_node];
        ++*(IS(xml_attribute(attributes, "partype"), "string") ? &node->text_parameters
                                                               : &node->number_parameters);
    } else if (IS(name, "locationgroup")) {
        ARRAY_PUSH(reading->groups,
                   (struct defined_group){"", "", {.host = reading->host, .command = ""}, true});
    }
    return IS(name, "cnode")      ? start_node(reading, attributes)
           : IS(name, "location") ? start_location(reading, attributes)
           : IS(name, "region")   ? start_region(reading, attributes)
           : IS(name, "metric")   ? start_metric(reading, attributes)
                                  : NULL;
}

/* A field is the text of an element, or the value of an attr. */
#define TAKE_FIELD(word, member) \
    if (IS(field, word))         \
    (member) = keep(reading, text)
#define TAKE_NOTE(word, member) \
    if (IS(field, word))        \
    (member) = reading->value

static void end_in_metric(struct reading *reading, const char *field, const char *text)
{
    struct stored_metric *metric = &reading->anchor->metrics.items[reading->open_metric];
    TAKE_FIELD("uniq_name", metric->name);
    TAKE_FIELD("disp_name", metric->title);
    TAKE_FIELD("dtype", metric->type);
    TAKE_FIELD("uom", metric->unit);
    TAKE_FIELD("descr", metric->description);
    TAKE_NOTE(METRIC_NAME_NOTE, metric->own_name);
    TAKE_NOTE(STATISTIC_NOTE, metric->statistic);
}

static void end_in_region(struct reading *reading, const char *field, const char *text)
{
    struct defined_region *region = LAST(reading->anchor->regions);
    TAKE_FIELD("name", region->name);
    TAKE_FIELD("mangled_name", region->mangled);
    TAKE_FIELD("paradigm", region->paradigm);
    TAKE_FIELD("role", region->role);
    TAKE_NOTE(REGION_NOTE, region->note);
    TAKE_NOTE(ARGUMENT_COUNT_NOTE, reading->anchor->argument_count);
    region->is_root |= IS(field, ROOT_NOTE);
}

static struct error *take_rank(const char *text, uint32_t *rank)
{
    return text_to_index(text, INT32_MAX, rank) ? NULL : error_new("'%.40s' is no rank", text);
}

static struct error *end_in_group(struct reading *reading, const char *field, const char *text)
{
    struct defined_group *group = LAST(reading->groups);
    TAKE_FIELD("name", group->name);
    TAKE_NOTE("Creating location group", group->creator);
    if (IS(field, "type"))
        group->is_process = IS(text, "process");
    note_take_process(reading->run, &group->process, field, reading->value);
    return IS(field, "rank") ? take_rank(text, (uint32_t *)&group->process.rank) : NULL;
}

static struct error *on_end(void *context, const char *parent, const char *name, char *text)
{
    struct reading *reading = context;
    struct anchor *anchor = reading->anchor;
    const char *field = IS(name, "attr") ? reading->key : name;
    if (IS(name, "cnode")) {
        reading->open_node = anchor->tree.items[reading->open_node].parent;
    } else if (IS(name, "metric")) {
        reading->open_metric = anchor->metrics.items[reading->open_metric].parent;
        reading->metric_depth--;
    } else if (IS(parent, "location")) {
        TAKE_FIELD("type", LAST(reading->locations)->type);
        return IS(name, "rank") ? take_rank(text, &LAST(reading->locations)->rank) : NULL;
    } else if (IS(parent, "locationgroup")) {
        return end_in_group(reading, field, text);
    } else if (IS(parent, "region")) {
        end_in_region(reading, field, text);
    } else if (IS(parent, "metric")) {
        end_in_metric(reading, field, text);
    } else if (IS(parent, "systemtreenode") && IS(name, "name")) {
        const char *host = text_after(text, "node ");
        reading->host = run_text(reading->run, keep(reading, host ? host : text));
    } else if (IS(parent, "cube") && IS(name, "attr")) {
        TAKE_NOTE("Creator", anchor->creator);
        TAKE_NOTE(ARGUMENT_COUNT_NOTE, anchor->argument_count);
        const char *counted = text_after(field, "Score-P::DefinitionCounters::");
        if (counted)
            ARRAY_PUSH(anchor->definition_counts, (struct fact){counted, reading->value});
        anchor->is_ours = text_after(anchor->creator, "Stave ");
        note_take_run(reading->run, field, reading->value);
    }
    return NULL;
}

/* A device's group belongs to the process that made it. */
static uint32_t process_of(struct reading *reading, struct defined_group *group,
                           const struct map *by_name)
{
    uint32_t maker = map_get(by_name, group->creator, strlen(group->creator));
    if (!group->is_process && maker != MAP_ABSENT)
        group = &reading->groups.items[maker];
    if (!group->index) {
        ARRAY_PUSH(reading->run->processes, group->process);
        group->index = (uint32_t)reading->run->processes.count;
    }
    return group->index - 1;
}

static struct error *add_system(struct reading *reading)
{
    struct anchor *anchor = reading->anchor;
    AUTO_MAP by_name = {0};
    ARRAY_EACH (group, reading->groups)
        if (group->is_process && *group->name)
            *map_put(&by_name, group->name, strlen(group->name)) =
                (uint32_t)(group - reading->groups.items);
    ARRAY_EXTEND(anchor->locations, reading->locations.count);
    AUTO_FREE bool *taken = allocate(reading->locations.count, sizeof *taken);
    ARRAY_EACH (location, reading->locations) {
        if (location->column >= reading->locations.count || taken[location->column])
            return error_new("location %u is defined twice, or lies beyond the last of the %zu",
                             location->column, reading->locations.count);
        taken[location->column] = true;
        bool is_stream = IS(location->type, "gpu") || text_after(location->type, "accelerator");
        anchor->locations.items[location->column] =
            text_after(location->type, "metric")
                ? NO_NODE
                : import_location(
                      reading->run,
                      process_of(reading, &reading->groups.items[location->group], &by_name),
                      location->rank, is_stream ? STORE_DEVICE_STREAM : STORE_THREAD);
    }
    return NULL;
}

static void find_repeated_tasks(struct anchor *anchor, const struct run *run)
{
    AUTO_FREE bool *is_task = allocate(run->regions.count, sizeof *is_task);
    AUTO_FREE bool *in_tasks = allocate(anchor->nodes.count, sizeof *in_tasks);
    struct call_node *nodes = anchor->nodes.items;
    for (size_t i = 0; i < anchor->nodes.count; i++) {
        uint32_t parent = anchor->tree.items[i].parent;
        in_tasks[i] = nodes[i].is_task_root || (parent != NO_NODE && in_tasks[parent]);
        if (parent != NO_NODE && nodes[parent].is_task_root)
            is_task[run->paths.items[nodes[i].path].region] = true;
    }
    for (size_t i = 0; i < anchor->nodes.count; i++)
        nodes[i].repeats_task = !in_tasks[i] && anchor->tree.items[i].first_child == NO_NODE &&
                                is_task[run->paths.items[nodes[i].path].region];
}

/* CubeLib writes these elements' attributes without quotes. We need none of them. */
static void blank_formula_attributes(char *text)
{
    while ((text = strstr(text, "<cubepl"))) {
        text += strcspn(text, " >");
        size_t length = strcspn(text, "/>\n");
        memset(text, ' ', length);
        text += length;
    }
}

/* Changes the text. */
static struct error *anchor_read(struct anchor *anchor, char *text, size_t size, struct run *run)
{
    *anchor = (struct anchor){.creator = ""};
    struct reading reading = {
        anchor,    run,        .open_metric = NO_NODE, .open_node = NO_NODE, .host = "",
        .key = "", .value = ""};
    blank_formula_attributes(text);
    struct error *error =
        xml_parse(text, size, 1, &(struct xml_handler){on_start, on_end}, &reading);
    if (!error)
        error = add_system(&reading);
    free(reading.groups.items);
    free(reading.locations.items);
    id_map_free(&reading.region_ids);
    TRY(error);
    if (!anchor->nodes.count || !run->locations.count)
        return error_new("it defines no %s", anchor->nodes.count ? "location" : "call path");
    tree_link(anchor->tree.items, anchor->tree.count);
    find_repeated_tasks(anchor, run);
    return NULL;
}

void anchor_free(struct anchor *anchor)
{
    free(anchor->metrics.items);
    free(anchor->regions.items);
    free(anchor->definition_counts.items);
    free(anchor->tree.items);
    free(anchor->nodes.items);
    free(anchor->locations.items);
    arena_free(&anchor->strings);
}

struct error *anchor_load(struct anchor *anchor, const struct container *container, struct run *run)
{
    const struct member *member = container_find(container, ANCHOR_MEMBER);
    if (!member)
        return error_new("%s, and nothing can be read without " ANCHOR_MEMBER ", which comes last",
                         container->damage->message);
    AUTO_FREE char *text = NULL;
    size_t size;
    TRY(error_wrap(container_text(container, member, &text, &size), ANCHOR_MEMBER));
    return error_wrap(anchor_read(anchor, text, size, run), ANCHOR_MEMBER);
}
