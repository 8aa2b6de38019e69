/* Joins samples with probes. A node's time on the CPU is divided among its samples, so samples only
 * ever move time down the tree, and none is counted twice. */
#include "model/trees.h"

#include <math.h>

/* The samples of one node that ended at one place. */
struct hit {
    uint32_t node, path, site;
    double weight_s;
};

struct joining {
    struct forest *forest;
    struct tree *tree;
    struct location *location;
    ARRAY(struct hit) hits;
    struct map hit_index, spot_index;
    double *weights_s;      /* by node: of the samples that were unwound */
    double *call_weights_s; /* and of those inside library calls */
};

struct step forest_follow(struct forest *forest, uint32_t path, const struct store_sample *sample,
                          size_t skipped)
{
    bool complete = sample->flags & STORE_SAMPLE_COMPLETE;
    struct step step = {path};
    if (!complete)
        step.path = run_path(forest->stored->run, path,
                             forest_region(forest, STORE_REGION_UNKNOWN_CALLERS));
    for (size_t i = sample->depth; i-- > skipped;) {
        struct step next =
            forest_step(forest, step.path, sample->places[i], complete && i + 1 == sample->depth);
        step = (struct step){next.path, next.site ? next.site : step.site};
    }
    return step;
}

static void add_spot(struct joining *joining, const struct store_sample *sample, uint32_t site,
                     double weight_s)
{
    const struct run *run = joining->forest->stored->run;
    for (size_t i = 0; i < sample->depth; i++) {
        uint64_t place = sample->places[i], key[] = {place, i > 0};
        uint32_t module = forest_module(joining->forest, STORE_PLACE_MODULE(place));
        if (module == MAP_ABSENT || run->modules.items[module].is_stave)
            return;
        if (run->modules.items[module].is_system)
            continue;
        MAP_ITEM(&joining->spot_index, joining->location->spots, key, sizeof key,
                 (struct address_time){module, site, (place & STORE_OFFSET_MASK) - 1, 0, i > 0})
            ->seconds += weight_s;
        return;
    }
}

static void add_sample(struct joining *joining, const struct store_sample *sample)
{
    struct location *location = joining->location;
    if (sample->node >= joining->tree->nodes.count || sample->metric)
        return;
    double weight_s = 1e-9 * (double)sample->weight;
    location->samples++;
    location->sampled_cpu_s += weight_s;
    if (sample->flags & STORE_SAMPLE_IN_CALL) {
        joining->call_weights_s[sample->node] += weight_s;
        return;
    }
    location->unwound_samples++;
    location->broken_samples += !(sample->flags & STORE_SAMPLE_COMPLETE);
    joining->weights_s[sample->node] += weight_s;
    struct step step =
        forest_follow(joining->forest, joining->tree->nodes.items[sample->node].path, sample, 0);
    add_spot(joining, sample, step.site, weight_s);
    uint32_t key[] = {sample->node, step.path, step.site};
    MAP_ITEM(&joining->hit_index, joining->hits, key, sizeof key,
             (struct hit){sample->node, step.path, step.site})
        ->weight_s += weight_s;
    ARRAY_PUSH(location->moments,
               (struct moment){time_of_tick(&joining->forest->process->file->scale, sample->ticks),
                               (float)weight_s, step.path, step.site});
}

static double node_seconds(const struct joining *joining, const struct node *node)
{
    bool is_time = STORE_KEY_TAG(node->record.key) != STORE_TAG_CELL;
    return is_time
               ? (double)MAX(node->record.sum, 0) * joining->forest->process->file->seconds_per_tick
               : 0;
}

/* A sample in an untimed poll names the caller's node, so the polls share those by their time. */
static void credit_polls(struct joining *joining)
{
    const struct run *run = joining->forest->stored->run;
    const struct node *nodes = joining->tree->nodes.items;
    double stray_s = 0, polling_s = 0;
    for (size_t i = 0; i < joining->tree->nodes.count; i++) {
        const struct region *region = run_path_region(run, nodes[i].path);
        polling_s += region->flags & STORE_REGION_POLL ? node_seconds(joining, &nodes[i]) : 0;
        if (!i || region->kind <= STORE_KIND_USER || region->flags & STORE_REGION_BODY) {
            stray_s += joining->call_weights_s[i];
            joining->call_weights_s[i] = 0;
        }
    }
    for (size_t i = 0; i < joining->tree->nodes.count && polling_s > 0; i++)
        if (run_path_region(run, nodes[i].path)->flags & STORE_REGION_POLL)
            joining->call_weights_s[i] += stray_s * node_seconds(joining, &nodes[i]) / polling_s;
}

/* The thread's total off the CPU is exact. It is shared among the nodes whose samples fall short of
 * their time, since a shortfall by itself may be chance. */
static void find_off_cpu(struct joining *joining)
{
    const struct location *location = joining->location;
    struct node *nodes = joining->tree->nodes.items;
    double shortfall_s = 0;
    credit_polls(joining);
    for (size_t i = 0; i < joining->tree->nodes.count; i++) {
        if (nodes[i].record.key == STORE_KEY(STORE_TAG_REGION, STORE_REGION_PAUSED))
            continue; /* it has no samples, whatever the thread did */
        nodes[i].off_cpu_s = fmax(node_seconds(joining, &nodes[i]) - joining->weights_s[i] -
                                      joining->call_weights_s[i],
                                  0);
        shortfall_s += nodes[i].off_cpu_s;
    }
    double off_cpu_s = fmax(location->end_s - location->start_s - location->cpu_s, 0);
    for (size_t i = 0; i < joining->tree->nodes.count && shortfall_s > off_cpu_s; i++)
        nodes[i].off_cpu_s *= off_cpu_s / shortfall_s;
}

/* Once Python's calls are only sampled, an open frame stands for all the functions under it. Its
 * time off the CPU may be any of theirs, as the root's may. */
static void set_off_cpu_apart(struct joining *joining)
{
    struct run *run = joining->forest->stored->run;
    struct node *nodes = joining->tree->nodes.items;
    for (size_t i = 1; i < joining->tree->nodes.count; i++) {
        const struct region *region = run_path_region(run, nodes[i].path);
        if (!(joining->weights_s[i] > 0 && nodes[i].off_cpu_s > 0) ||
            (region->kind > STORE_KIND_USER && !(region->flags & STORE_REGION_BODY)))
            continue;
        struct region off = {.name = OFF_CPU_NAME, .kind = STORE_KIND_OTHER};
        struct row row =
            sampled_row(run_path(run, nodes[i].path, run_region(run, off)), nodes[i].off_cpu_s);
        row.off_cpu_s = nodes[i].off_cpu_s;
        ARRAY_PUSH(joining->location->rows, row);
        nodes[i].sampled_s += nodes[i].off_cpu_s;
        nodes[i].off_cpu_s = 0;
    }
}

static void divide(struct joining *joining)
{
    struct location *location = joining->location;
    struct node *nodes = joining->tree->nodes.items;
    ARRAY_EACH (hit, joining->hits) {
        struct node *node = &nodes[hit->node];
        if (!(hit->weight_s > 0))
            continue;
        double seconds = (node_seconds(joining, node) - node->off_cpu_s) * hit->weight_s /
                         joining->weights_s[hit->node];
        if (hit->site != UNKNOWN_SITE)
            ARRAY_PUSH(location->lines, (struct line_time){hit->site, seconds});
        if (hit->path == node->path)
            continue;
        node->sampled_s += seconds;
        ARRAY_PUSH(location->rows, sampled_row(hit->path, seconds));
    }
    if (joining->tree->nodes.count) {
        location_add_off_cpu(joining->forest->stored->run, location, nodes->off_cpu_s);
        nodes->sampled_s += nodes->off_cpu_s;
        nodes->off_cpu_s = 0;
    }
}

struct error *forest_read_channels(struct forest *forest, struct tree *tree,
                                   struct location *location, struct traced_location *traced)
{
    AUTO_FREE double *weights_s = allocate(2 * tree->nodes.count, sizeof *weights_s);
    struct joining joining = {forest, tree, location, .weights_s = weights_s,
                              .call_weights_s = weights_s + tree->nodes.count};
    struct error *error = NULL;
    ARRAY_EACH (channel, tree->stored->channels) {
        struct store_cursor cursor = *channel;
        for (struct store_record record; !error && store_next_record(&cursor, &record);) {
            if (record.type == STORE_SAMPLE)
                add_sample(&joining, record.data);
            else if (record.type == STORE_EVENTS && traced)
                stored_trace_add_block(traced, location, &cursor, record.data);
        }
        error = error ? error : cursor.error;
    }
    if (location->sampling != STORE_NOT_SAMPLED)
        find_off_cpu(&joining);
    divide(&joining);
    if (forest->python.was_sampled)
        set_off_cpu_apart(&joining);
    if (traced)
        stored_trace_finish_location(traced, tree, location);
    free(joining.hits.items);
    map_free(&joining.hit_index);
    map_free(&joining.spot_index);
    return error;
}
