/* Loads a part's processes into a run of their own, and merges that into the whole. */
#include "model/parts/parts.h"

/* Samples are all counted. Their times are needed only for time lines and moving imbalances, and a
 * run of many processes keeps a part of those. */
enum { ALL_MOMENTS = 1 << 25, FEWEST_MOMENTS = 1024 };

/* What the first process has settled about one that is shown. */
struct order {
    size_t file; /* within the part */
    uint32_t stream;
    struct store_process record;
    uint64_t end;
    bool was_dismissed, is_counted;
    struct process process;
};

static int by_file(const void *left, const void *right)
{
    const struct stored_process *a = *(const struct stored_process *const *)left,
                                *b = *(const struct stored_process *const *)right;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->index, b->index);
}

/* The place in `by_file` from which the processes are those of this file or later ones. */
static size_t start_of_file(const struct stored_run *stored, size_t file)
{
    return BISECT(i, stored->by_file.count, stored->by_file.items[i]->file < stored->files + file);
}

static void ask(struct stored_run *stored, const struct task *task, struct parcel *out)
{
    const struct stored_file *files = stored->files + task->first_file;
    python_names_pack(task->is_first ? stored->python_names : NULL, out);
    wire_put_size(out, MAX(ALL_MOMENTS / MAX(stored->by_file.count, 1), FEWEST_MOMENTS));
    wire_put(out, files, task->file_count * sizeof *files);
    wire_put_size(out, stored->run->has_unread_trace);
    wire_put_size(out, stored->run->is_attached);
    size_t first = start_of_file(stored, task->first_file),
           end = start_of_file(stored, task->first_file + task->file_count);
    wire_put_size(out, end - first);
    for (size_t i = first; i < end; i++) {
        const struct stored_process *process = stored->by_file.items[i];
        struct order order = {(size_t)(process->file - files),
                              process->cursor.stream,
                              process->record,
                              process->end,
                              process->was_dismissed,
                              !stored->counted ||
                                  rank_set_has(stored->counted, MAX(process->record.rank, 0)),
                              stored->run->processes.items[process->index]};
        WIRE_PUT(out, order);
    }
}

/* The files are as this scan finds them, but their clocks stay as the survey set them. */
static void take_clocks(struct stored_run *part, struct wire *in)
{
    const struct stored_file *surveyed = wire_take(in, part->file_count * sizeof *surveyed);
    for (size_t i = 0; i < part->file_count; i++) {
        struct stored_file file = surveyed[i];
        file.name = part->files[i].name;
        file.reader = part->files[i].reader;
        part->files[i] = file;
    }
}

/* The scan lists the processes by file and stream. */
static struct error *load_process(struct stored_run *part, const struct order *order)
{
    const struct stored_file *file = &part->files[order->file];
    struct stored_process *all = part->processes.items;
    size_t at =
        BISECT(i, part->processes.count,
               all[i].file < file || (all[i].file == file && all[i].cursor.stream < order->stream));
    if (at == part->processes.count || all[at].file != file ||
        all[at].cursor.stream != order->stream)
        return error_new(
            "%s changed while it was read, or is not the same on every node; try again",
            file->reader.path);
    struct stored_process *process = &all[at];
    process->record = order->record;
    process->end = order->end;
    process->was_dismissed = order->was_dismissed;
    process->shown = true;
    process->index = (uint32_t)part->run->processes.count;
    ARRAY_PUSH(part->run->processes, order->process);
    part->run->processes.items[process->index].host = file->reader.header.host;
    return stored_load_contents(part, process);
}

static size_t heap_size(const struct process_heap *heap)
{
    return heap ? sizeof *heap + heap->path_count * sizeof *heap->paths : 0;
}

static void pack_process(const struct process *process, struct parcel *out)
{
    WIRE_PUT(out, *process);
    wire_put_text(out, process->command);
    wire_put_text(out, process->cpus);
    wire_put_text(out, process->mpi_library);
    wire_put_size(out, heap_size(process->heap));
    wire_put(out, process->heap, heap_size(process->heap));
    for (uint32_t i = 0; i < process->device_count; i++) {
        WIRE_PUT(out, process->devices[i]);
        wire_put_text(out, process->devices[i].name);
    }
}

static void pack(struct stored_run *part, const bool *is_counted, size_t most_moments,
                 struct parcel *out)
{
    struct run *run = part->run;
    for (size_t i = 0; i < part->file_count; i++) {
        const struct error *damage = part->files[i].reader.damage;
        wire_put_text(out, damage ? damage->message : NULL);
    }
    symbols_pack_news(part->symbols, out);
    definitions_pack(part, out);
    wire_put_size(out, run->has_io);
    WIRE_PUT(out, run->events);
    ARRAY_EACH (process, run->processes)
        pack_process(process, out);
    arrays_pack(run, is_counted, most_moments, out);
    ARRAY_EACH (location, run->locations)
        wire_put_text(out, location->cpus);
}

static struct error *load(struct stored_run *part, struct wire *in, struct parcel *out)
{
    size_t most_moments = wire_take_size(in);
    TRY(stored_scan_files(part, true, SCAN_STREAMS));
    take_clocks(part, in);
    if (wire_take_size(in))
        stored_start_trace(part);
    part->run->is_attached = wire_take_size(in);
    size_t count = wire_take_size(in);
    AUTO_FREE bool *is_counted = allocate(count, sizeof *is_counted);
    for (size_t i = 0; i < count; i++) {
        const struct order *order = wire_take(in, sizeof *order);
        is_counted[i] = order->is_counted;
        TRY(load_process(part, order));
    }
    pack(part, is_counted, most_moments, out);
    return NULL;
}

struct error *contents_perform(struct helper *helper, struct stored_run *part, struct wire *in,
                               struct parcel *out)
{
    if (helper->symbols)
        symbols_turn_to(helper->symbols, part->run);
    else
        helper->symbols = symbols_open(part->run);
    python_names_merge(&helper->python_names, in);
    part->symbols = helper->symbols;
    part->python_names = python_names_settled(&helper->python_names);
    struct error *error = load(part, in, out);
    part->symbols = NULL;
    part->python_names = NULL;
    return error;
}

/* Most ranks have the same words as the one before. */
static const char *text_like(struct run *run, const char *text, const char *earlier)
{
    return text && earlier && !strcmp(text, earlier) ? earlier : run_text(run, text);
}

static void take_process(struct run *run, struct process *process, const struct process *before,
                         struct wire *in, const struct renumbering *to)
{
    const char *host = process->host;
    *process = WIRE_TAKE(in, struct process);
    process->host = host;
    process->first_location += (uint32_t)run->locations.count;
    process->command = text_like(run, wire_take_text(in), before->command);
    process->cpus = text_like(run, wire_take_text(in), before->cpus);
    process->mpi_library = text_like(run, wire_take_text(in), before->mpi_library);
    size_t size = wire_take_size(in);
    struct process_heap *heap =
        size ? memcpy(arena_allocate(&run->arena, size), wire_take(in, size), size) : NULL;
    for (size_t i = 0; heap && i < heap->path_count; i++) {
        heap->paths[i].path = to->paths[heap->paths[i].path];
        heap->paths[i].site = to->sites[heap->paths[i].site];
    }
    process->heap = heap;
    size = process->device_count * sizeof *process->devices;
    process->devices = size ? arena_allocate(&run->arena, size) : NULL;
    for (uint32_t i = 0; size && i < process->device_count; i++) {
        process->devices[i] = WIRE_TAKE(in, struct device);
        process->devices[i].name = run_text(run, wire_take_text(in));
    }
}

static void take_locations(struct run *run, struct stored_process *const *processes,
                           struct wire *in, const struct renumbering *to)
{
    size_t first = run->locations.count;
    arrays_merge(run, in, to);
    for (size_t i = first; i < run->locations.count; i++) {
        struct location *location = &run->locations.items[i];
        location->process = processes[location->process]->index;
        location->cpus =
            text_like(run, wire_take_text(in), run->processes.items[location->process].cpus);
        location->grid_places = NULL;
    }
}

static void take(struct stored_run *stored, const struct task *task, struct wire *in)
{
    struct run *run = stored->run;
    for (size_t i = 0; i < task->file_count; i++) {
        struct store_reader *reader = &stored->files[task->first_file + i].reader;
        const char *damage = wire_take_text(in);
        if (damage && !reader->damage)
            reader->damage = error_new("%s", damage);
    }
    symbols_take_news(stored->symbols, in);
    CLEANUP(renumbering_free) struct renumbering to = {0};
    definitions_merge(stored, in, &to);
    run->has_io |= wire_take_size(in);
    run->events += WIRE_TAKE(in, uint64_t);
    size_t first = start_of_file(stored, task->first_file),
           end = start_of_file(stored, task->first_file + task->file_count);
    const struct process *before = &(struct process){0};
    for (size_t i = first; i < end; i++) {
        struct process *process = &run->processes.items[stored->by_file.items[i]->index];
        take_process(run, process, before, in, &to);
        before = process;
    }
    if (first < end)
        take_locations(run, stored->by_file.items + first, in, &to);
}

/* They came by file, and belong in the order of their processes. */
static void order_locations(struct run *run)
{
    struct location *locations = run->locations.items;
    AUTO_FREE uint32_t *targets = allocate(run->locations.count, sizeof *targets);
    uint32_t next = 0;
    ARRAY_EACH (process, run->processes) {
        for (uint32_t i = 0; i < process->location_count; i++)
            targets[process->first_location + i] = next++;
        process->first_location = next - process->location_count;
    }
    for (uint32_t i = 0; i < run->locations.count; i++) {
        for (uint32_t target; (target = targets[i]) != i;) {
            struct location displaced = locations[target];
            locations[target] = locations[i];
            locations[i] = displaced;
            targets[i] = targets[target];
            targets[target] = target;
        }
    }
}

struct error *parts_load(struct stored_run *stored, const struct transport *helpers)
{
    ARRAY_EACH (process, stored->processes)
        if (process->shown)
            ARRAY_PUSH(stored->by_file, process);
    ARRAY_SORT(stored->by_file, by_file);
    TRY(parts_work(stored, helpers, &(struct task_list){TASK_LOAD, ask, take}));
    order_locations(stored->run);
    return NULL;
}
