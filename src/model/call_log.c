#include "model/call_log.h"

#include "base/text.h"
#include "model/stored.h"

#include <string.h>

enum { MOST_FUNCTIONS = 1024 };

static size_t list_length(const struct logged_call *call, size_t position)
{
    return store_argument_is_list(call->function->letters[position])
               ? (size_t)MIN(MAX(call->values[position], 0), STORE_MAX_RECORD)
               : 0;
}

static size_t words_before_list(const struct logged_call *call, size_t position)
{
    size_t count = call->function->argument_count;
    for (size_t i = 0; i < position; i++)
        count += list_length(call, i);
    return count;
}

struct logged_list call_list(const struct logged_call *call, int position)
{
    if (position < 0)
        return (struct logged_list){call->values};
    return (struct logged_list){call->values + words_before_list(call, (size_t)position),
                                list_length(call, (size_t)position)};
}

static void define_function(struct call_log *log, const struct store_function *record)
{
    if (!log->functions)
        log->functions = allocate(MOST_FUNCTIONS, sizeof(void *));
    struct logged_function *function = arena_allocate(&log->run->arena, sizeof *function);
    AUTO_FREE char *name = format_string("%.*s", (int)sizeof record->name, record->name);
    function->name = function->alone.call = run_text(log->run, name);
    memcpy(function->letters, record->letters, STORE_MOST_ARGUMENTS);
    function->verb = record->verb < STORE_VERB_END ? record->verb : STORE_VERB_QUERY;
    function->detail = record->detail;
    for (size_t i = function->argument_count = (uint8_t)strlen(function->letters); i--;) {
        function->first_position[(uint8_t)function->letters[i]] = (uint8_t)(i + 1);
        function->has_lists |= store_argument_is_list(function->letters[i]);
    }
    function->is_for_any_time = function->verb == STORE_VERB_ANYTIME ||
                                function->verb == STORE_VERB_SESSION ||
                                text_after(name, "MPI_T_") || text_after(name, "MPI_Info_") ||
                                text_after(name, "MPI_Session_");
    function->form = record->form;
    log->functions[record->id % MOST_FUNCTIONS] = function;
}

static const struct backtrace *backtrace_of(const struct call_log *log, uint32_t thread,
                                            uint32_t node)
{
    const uint64_t *found = id_map_find(&log->backtraces, (uint64_t)thread << 32 | node);
    return found ? (const struct backtrace *)*found : NULL;
}

static bool read_call(struct call_log *log, const struct store_record *record,
                      struct logged_call *call)
{
    const struct store_call *stored = record->data;
    const struct logged_function *function =
        log->functions ? log->functions[stored->function % MOST_FUNCTIONS] : NULL;
    if (!function)
        return false;
    const struct backtrace *where = backtrace_of(log, stored->location, stored->node);
    *call = (struct logged_call){
        function,         stored->words, where ? where : &function->alone,
        stored->location, stored->node,  stored_seconds(log->file, stored->ticks)};
    size_t words = (record->size - sizeof *stored) / sizeof *stored->words;
    return function->argument_count <= words &&
           (!function->has_lists || words_before_list(call, function->argument_count) <= words);
}

static uint64_t variable_key(uint32_t thread, uint32_t node, uint64_t address)
{
    return ((uint64_t)thread << 32 | node) * HASH_MULTIPLIER ^ address;
}

static void note_buffer(struct call_log *log, const struct store_buffer *buffer)
{
    const uint64_t *variable = id_map_find(&log->found_variables, (uintptr_t)buffer);
    if (variable)
        *id_map_put(&log->variables,
                    variable_key(buffer->location, buffer->node, buffer->address)) = *variable;
}

/* What a pointer tells holds only for the call that it was noted for. */
const struct variable *call_log_variable(struct call_log *log, const struct logged_call *call,
                                         int64_t address)
{
    uint64_t key = variable_key(call->thread, call->node, (uint64_t)address);
    const uint64_t *found = id_map_find(&log->variables, key);
    const struct variable *variable = found ? (const struct variable *)*found : NULL;
    if (variable && variable->is_pointer)
        id_map_take(&log->variables, key, NULL);
    return variable;
}

bool call_log_next(struct call_log *log, struct log_entry *entry)
{
    for (struct store_record record;
         log->records_left && store_next_record(&log->cursor, &record);) {
        log->records_left--;
        const struct store_changed *changed = record.data;
        entry->kind =
            record.type == STORE_CHECK ? ((const struct store_check *)record.data)->kind : 0;
        switch (entry->kind) {
        case STORE_CHECK_FUNCTION:
            define_function(log, record.data);
            break;
        case STORE_CHECK_BUFFER:
            note_buffer(log, record.data);
            break;
        case STORE_CHECK_CALL:
            if (read_call(log, &record, &entry->call))
                return true;
            log->records_left = 0;
            log->flags |= STORE_LOG_FULL;
            run_unchecked(log->run, -1, "the calls after byte %zu of %s, which is damaged",
                          (size_t)((const char *)record.data - log->file->reader.bytes),
                          log->file->reader.path);
            break;
        case STORE_CHECK_RETURN:
            entry->returned.record = record.data;
            entry->returned.word_count =
                (record.size - sizeof(struct store_return)) / sizeof(int64_t);
            return true;
        case STORE_CHECK_CHANGED:
            entry->changed.thread = changed->location;
            entry->changed.start = backtrace_of(log, changed->start_location, changed->start_node);
            return true;
        case STORE_CHECK_START:
            entry->start = record.data;
            return true;
        case STORE_CHECK_BASIC_TYPE:
            entry->basic_type = record.data;
            return true;
        case STORE_CHECK_FORGET:
            entry->forgotten = ((const struct store_forget *)record.data)->handle;
            return true;
        default:
            break;
        }
    }
    return false;
}

const struct communicator *call_log_communicator(const struct call_log *log, uint32_t id)
{
    const uint64_t *index = id_map_find(&log->ids->communicators, id);
    return index ? &log->run->communicators.items[*index] : NULL;
}

const struct group *call_log_group(const struct call_log *log, int64_t id)
{
    const uint64_t *index = id_map_find(&log->ids->groups, (uint64_t)id);
    return index ? &log->run->groups.items[*index] : NULL;
}

void call_logs_free(struct call_logs *logs)
{
    ARRAY_EACH (log, logs->by_process) {
        error_free(log->cursor.error); /* the scan has dealt with it */
        free(log->functions);
        id_map_free(&log->backtraces);
        id_map_free(&log->variables);
        id_map_free(&log->found_variables);
        if (log->ids)
            trace_ids_free(log->ids);
        free(log->ids);
    }
    free(logs->by_process.items);
    stored_close_files(logs->files, logs->file_count);
    free(logs);
}
