#include "model/check_loading.h"

#include "model/call_log.h"
#include "store/watch.h"

#include <string.h>

static void take_fact(struct stored_run *stored, const char *name, const char *value, bool speaks)
{
    struct run *run = stored->run;
    if (!run->check && !strcmp(name, STORE_CHECK_FACT)) {
        run->check = allocate(1, sizeof *run->check);
        run->check->memory = !strcmp(value, "memory");
        run->check->logs = allocate(1, sizeof *run->check->logs);
        *run->check->logs =
            (struct call_logs){.files = stored->files, .file_count = stored->file_count};
    } else if (run->check && speaks && !strcmp(name, STORE_SUPPRESSION_FACT)) {
        ARRAY_PUSH(run->check->rules, run_text(run, value));
    } else if (run->check && !strcmp(name, STORE_ENGINE_FACT)) {
        run->check->engine = run_text(run, value);
    } else if (run->check && !strcmp(name, STORE_DEADLOCK_FACT)) {
        run->check->was_ended = true;
    }
}

void stored_start_check(struct stored_run *stored)
{
    ARRAY_EACH (launch, stored->launches) {
        struct store_cursor cursor = launch->cursor;
        for (struct store_record record; store_next_record(&cursor, &record);) {
            const struct store_fact *fact = record.data;
            if (record.type == STORE_FACT)
                take_fact(stored, fact->text, store_second_string(fact->text),
                          launch == stored->launches.items);
        }
        error_free(cursor.error); /* the scan has dealt with it */
    }
}

static struct call_log *log_of(struct stored_run *stored, const struct stored_process *process)
{
    struct call_logs *logs = stored->run->check->logs;
    ARRAY_EXTEND(logs->by_process, process->index + 1);
    return &logs->by_process.items[process->index];
}

struct trace_ids *stored_check_ids(struct stored_run *stored, const struct stored_process *process)
{
    struct call_log *log = log_of(stored, process);
    return log->ids = allocate(1, sizeof *log->ids);
}

static struct binary *binary_of(void *context, uint64_t place)
{
    const struct forest *forest = context;
    const char *gone = NULL;
    struct binary *binary =
        symbols_binary(forest->stored->symbols,
                       stored_look_up(&forest->process->modules, STORE_PLACE_MODULE(place)), &gone);
    if (gone)
        run_unchecked(forest->stored->run, -1,
                      "buffers against their variables in %s, which is gone or was rebuilt", gone);
    return binary;
}

static void find_variables(struct forest *forest, struct call_log *log)
{
    struct variable_finder finder = {forest->stored->run, binary_of, forest};
    ARRAY_EACH (record, forest->process->checking.buffers) {
        const struct store_buffer *buffer = record->data;
        const struct variable *variable =
            variable_find(&finder, buffer, (record->size - sizeof *buffer) / sizeof *buffer->clues);
        if (variable)
            *id_map_put(&log->found_variables, (uintptr_t)buffer) = (uintptr_t)variable;
    }
    id_map_free(&finder.layouts);
}

static void find_backtraces(struct forest *forest, struct call_log *log)
{
    const struct run *run = forest->stored->run;
    for (const struct tree *tree = forest->trees; tree < forest->trees + forest->tree_count;
         tree++) {
        ARRAY_EACH (node, tree->nodes) {
            unsigned tag = STORE_KEY_TAG(node->record.key);
            if (!tag || tag >= STORE_TAG_CALL_END)
                continue;
            uint32_t region = forest_region(forest, tag); /* which may move the regions */
            if (run->regions.items[region].kind == STORE_KIND_MPI)
                *id_map_put(&log->backtraces, (uint64_t)tree->stored->cursor.stream << 32 |
                                                  (uint64_t)(node - tree->nodes.items)) =
                    (uintptr_t)forest_backtrace(forest, tree, node);
        }
    }
}

void forest_load_check(struct forest *forest)
{
    if (!forest->stored->run->check)
        return;
    const struct stored_checking *checking = &forest->process->checking;
    struct call_log *log = log_of(forest->stored, forest->process);
    log->run = forest->stored->run;
    log->file = forest->process->file;
    log->exists = checking->log;
    log->flags = checking->flags;
    log->cursor = checking->cursor;
    log->records_left = checking->record_count;
    find_backtraces(forest, log);
    find_variables(forest, log);
    const struct store_crash *crash = checking->crash;
    if (crash && OBSERVE(crash->signal))
        log->crash = (struct crash){
            crash->signal, crash->is_fault, crash->address,
            forest_backtrace_of(forest, crash->places, MIN(crash->depth, STORE_DEEPEST_CRASH))};
}
