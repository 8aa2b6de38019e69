/* Merges a part's regions, paths and other definitions into the whole run's. */
#include "model/parts/parts.h"

static void pack_regions(const struct run *run, struct parcel *out)
{
    wire_put_size(out, run->regions.count);
    for (size_t i = 1; i < run->regions.count; i++) {
        const struct region *region = &run->regions.items[i];
        WIRE_PUT(out, *region);
        wire_put_text(out, region->name);
        wire_put_text(out, region->file);
        wire_put_text(out, region->library);
    }
    WIRE_PUT_ARRAY(out, run->paths);
}

/* Returns the paths' indices. */
static uint32_t *merge_regions(struct run *run, struct wire *in)
{
    size_t count = wire_take_size(in);
    AUTO_FREE uint32_t *regions = allocate(count, sizeof *regions);
    for (size_t i = 1; i < count; i++) {
        struct region region = WIRE_TAKE(in, struct region);
        region.name = wire_take_text(in);
        region.file = wire_take_text(in);
        region.library = wire_take_text(in);
        regions[i] = run_region(run, region);
    }
    ARRAY(struct path) own;
    WIRE_TAKE_ARRAY(in, own);
    uint32_t *paths = allocate(own.count, sizeof *paths);
    for (size_t i = 1; i < own.count; i++)
        paths[i] = run_path(run, paths[own.items[i].parent], regions[own.items[i].region]);
    return paths;
}

static void pack_sites(const struct run *run, struct parcel *out)
{
    wire_put_size(out, run->sites.count);
    for (size_t i = 1; i < run->sites.count; i++) {
        const struct site *site = &run->sites.items[i];
        WIRE_PUT(out, *site);
        wire_put_text(out, site->function);
        wire_put_text(out, site->file);
        wire_put_text(out, site->library);
    }
}

static uint32_t *merge_sites(struct run *run, struct wire *in)
{
    size_t count = wire_take_size(in);
    uint32_t *sites = allocate(count, sizeof *sites);
    for (size_t i = 1; i < count; i++) {
        struct site site = WIRE_TAKE(in, struct site);
        site.function = wire_take_text(in);
        site.file = wire_take_text(in);
        site.library = wire_take_text(in);
        sites[i] = run_site(run, site);
    }
    return sites;
}

static void pack_metrics(const struct run *run, struct parcel *out)
{
    wire_put_size(out, run->metrics.count);
    ARRAY_EACH (metric, run->metrics) {
        WIRE_PUT(out, *metric);
        const char *texts[] = {metric->name, metric->unit, metric->title, metric->description,
                               metric->parent};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            wire_put_text(out, texts[i]);
    }
}

static uint32_t *merge_metrics(struct run *run, struct wire *in)
{
    size_t count = wire_take_size(in);
    uint32_t *metrics = allocate(count, sizeof *metrics);
    for (size_t i = 0; i < count; i++) {
        struct metric metric = WIRE_TAKE(in, struct metric);
        const char **texts[] = {&metric.name, &metric.unit, &metric.title, &metric.description,
                                &metric.parent};
        for (size_t k = 0; k < COUNT_OF(texts); k++)
            *texts[k] = wire_take_text(in);
        metrics[i] = run_metric(run, metric);
        struct metric *known = &run->metrics.items[metrics[i]];
        known->is_counter |= metric.is_counter;
        known->has_own_table |= metric.has_own_table;
        known->estimated |= metric.estimated;
        if (!known->description)
            known->description = run_text(run, metric.description);
    }
    return metrics;
}

static void pack_files(const struct run *run, struct parcel *out)
{
    wire_put_size(out, run->files.count);
    ARRAY_EACH (name, run->files)
        wire_put_text(out, *name);
}

static uint32_t *merge_files(struct run *run, struct wire *in)
{
    size_t count = wire_take_size(in);
    uint32_t *files = allocate(count, sizeof *files);
    for (size_t i = 0; i < count; i++) {
        const char *name = wire_take_text(in);
        const char **known =
            MAP_ITEM(&run->file_index, run->files, name, strlen(name), run_text(run, name));
        files[i] = (uint32_t)(known - run->files.items);
    }
    return files;
}

static void pack_modules(const struct run *run, struct parcel *out)
{
    wire_put_size(out, run->modules.count);
    ARRAY_EACH (module, run->modules) {
        wire_put_size(out, module_record_size(module->identity));
        wire_put(out, module->identity, module_record_size(module->identity));
    }
}

static uint32_t *merge_modules(struct symbols *symbols, struct wire *in)
{
    size_t count = wire_take_size(in);
    uint32_t *modules = allocate(count, sizeof *modules);
    for (size_t i = 0; i < count; i++)
        modules[i] = symbols_add_module(symbols, wire_take(in, wire_take_size(in)));
    return modules;
}

static void pack_problems(const struct run *run, struct parcel *out)
{
    wire_put_size(out, run->problems.count);
    ARRAY_EACH (problem, run->problems) {
        wire_put_text(out, problem->kind);
        wire_put_text(out, problem->message);
        wire_put_text(out, problem->file);
        wire_put_size(out, problem->line);
        WIRE_PUT_ARRAY(out, problem->ranks.spans);
    }
}

static void merge_problems(struct run *run, struct wire *in)
{
    for (size_t count = wire_take_size(in); count--;) {
        const char *kind = run_text(run, wire_take_text(in));
        struct problem *problem = run_problem(run, kind, -1, "%s", wire_take_text(in));
        const char *file = wire_take_text(in);
        unsigned line = (unsigned)wire_take_size(in);
        if (file && !problem->file) {
            problem->file = run_text(run, file);
            problem->line = line;
        }
        struct rank_set ranks;
        WIRE_TAKE_ARRAY(in, ranks.spans);
        ARRAY_EACH (span, ranks.spans)
            rank_set_add(&problem->ranks, span->first, span->last);
    }
}

void definitions_pack(const struct stored_run *part, struct parcel *out)
{
    pack_regions(part->run, out);
    pack_sites(part->run, out);
    pack_metrics(part->run, out);
    pack_files(part->run, out);
    pack_modules(part->run, out);
    communicators_pack(part, out);
    pack_problems(part->run, out);
}

void definitions_merge(struct stored_run *stored, struct wire *in, struct renumbering *renumbering)
{
    renumbering->paths = merge_regions(stored->run, in);
    renumbering->sites = merge_sites(stored->run, in);
    renumbering->metrics = merge_metrics(stored->run, in);
    renumbering->files = merge_files(stored->run, in);
    renumbering->modules = merge_modules(stored->symbols, in);
    renumbering->communicators = communicators_merge(stored, in);
    merge_problems(stored->run, in);
}

void renumbering_free(struct renumbering *renumbering)
{
    free(renumbering->paths);
    free(renumbering->sites);
    free(renumbering->metrics);
    free(renumbering->files);
    free(renumbering->modules);
    free(renumbering->communicators);
}
