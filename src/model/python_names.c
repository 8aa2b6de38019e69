/* A Python function is called after its module, as in solver.Grid.step. Where two files would have
 * the same module name, they get their folders too; where two functions still would, their lines.
 */
#include "model/stored.h"

#include "store/python.h"

enum { MOST_FOLDERS = 16, LONGEST_MODULE = 1024 };

struct source {
    const char *file;
    struct python_module module;
    uint32_t group; /* the first of those whose modules have one name */
};

struct function {
    uint32_t source, line;
    const char *name;
};

struct python_names {
    ARRAY(struct source) sources;
    ARRAY(struct function) functions;
    struct map source_index, function_index;
    struct arena strings;
    bool is_settled; /* the functions have their full names */
};

/* Python names one file /a/./b.py in a process and /a/b.py in its child. The caller frees it. */
static char *normalised(const char *file)
{
    char *path = format_string("%s", file), *to = path;
    for (const char *from = path; *from;) {
        if (text_after(from, "//") || text_after(from, "/./")) {
            from = strchr(from + 1, '/');
        } else if (text_after(from, "/../") && *path == '/') {
            from += strlen("/..");
            while (to > path && *--to != '/')
                continue;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return path;
}

static struct function *find_function(struct python_names *names, const char *name,
                                      const char *given_file, unsigned given_line)
{
    AUTO_FREE char *file = normalised(given_file);
    struct source *source = MAP_ITEM(&names->source_index, names->sources, file, strlen(file),
                                     (struct source){arena_copy(&names->strings, file)});
    uint32_t index = (uint32_t)(source - names->sources.items);
    unsigned line = *file ? given_line : 0;
    AUTO_FREE char *key = format_string("%u %u %s", index, line, name);
    return MAP_ITEM(&names->function_index, names->functions, key, strlen(key),
                    (struct function){index, line, arena_copy(&names->strings, name)});
}

static char *full_name(struct python_module module, const char *name)
{
    size_t size = LONGEST_MODULE + strlen(name);
    struct text text = text_in(allocate(size, 1), size);
    python_add_name(&text, module, name);
    return text.start;
}

/* False once there is nothing left to do. An installed module keeps its name if it can. */
static bool part_modules(struct python_names *names)
{
    struct group {
        uint32_t members, installed;
    };
    AUTO_FREE struct group *groups = allocate(names->sources.count, sizeof *groups);
    AUTO_MAP index = {0};
    ARRAY_EACH (source, names->sources) {
        AUTO_FREE char *name = full_name(source->module, "");
        uint32_t *first = map_put(&index, name, strlen(name));
        source->group = *first = MIN(*first, (uint32_t)(source - names->sources.items));
        groups[source->group].members++;
        groups[source->group].installed += source->module.is_installed;
    }
    bool changed = false;
    ARRAY_EACH (source, names->sources) {
        const struct group *group = &groups[source->group];
        if ((source->module.is_installed ? group->installed : group->members) > 1)
            changed |= python_module_extend(&source->module, source->file);
    }
    return changed;
}

static void name_functions(struct python_names *names)
{
    ARRAY_EACH (source, names->sources)
        source->module = python_module_of(source->file);
    for (int round = 0; round < MOST_FOLDERS && part_modules(names); round++)
        continue;
    AUTO_MAP is_shared = {0};
    ARRAY_EACH (function, names->functions) {
        AUTO_FREE char *name =
            full_name(names->sources.items[function->source].module, function->name);
        uint32_t *shared = map_put(&is_shared, name, strlen(name));
        *shared = *shared != MAP_ABSENT;
        function->name = arena_copy(&names->strings, name);
    }
    ARRAY_EACH (function, names->functions)
        if (map_get(&is_shared, function->name, strlen(function->name)))
            function->name = arena_format(&names->strings, "%s:%u", function->name, function->line);
}

static struct python_names *existing(struct python_names **names)
{
    return *names = *names ? *names : allocate(1, sizeof **names);
}

void stored_note_python(struct stored_run *stored, const struct stored_process *process)
{
    struct store_cursor cursor = process->cursor;
    for (struct store_record record; store_next_record(&cursor, &record);) {
        const struct store_region *region = record.data;
        if (record.type == STORE_REGION && region->kind == STORE_PYTHON_FUNCTION)
            find_function(existing(&stored->python_names), region->text,
                          store_second_string(region->text), region->line);
    }
    error_free(cursor.error); /* the scan has dealt with it */
}

void python_names_pack(const struct python_names *names, struct parcel *out)
{
    wire_put_size(out, names ? names->functions.count : 0);
    for (size_t i = 0; names && i < names->functions.count; i++) {
        const struct function *function = &names->functions.items[i];
        wire_put_text(out, function->name);
        wire_put_text(out, names->sources.items[function->source].file);
        wire_put_size(out, function->line);
    }
}

void python_names_merge(struct python_names **names, struct wire *in)
{
    for (size_t count = wire_take_size(in); count--;) {
        const char *name = wire_take_text(in), *file = wire_take_text(in);
        find_function(existing(names), name, file, (unsigned)wire_take_size(in));
    }
}

struct python_names *python_names_settled(struct python_names **names)
{
    if (!existing(names)->is_settled)
        name_functions(*names);
    (*names)->is_settled = true;
    return *names;
}

struct region stored_python_function(struct stored_run *stored, const struct store_region *record)
{
    if (!stored->python_names)
        ARRAY_EACH (process, stored->processes)
            if (process->shown && process->has_python)
                stored_note_python(stored, process);
    struct python_names *names = python_names_settled(&stored->python_names);
    size_t known = names->functions.count;
    struct function *function =
        find_function(names, record->text, store_second_string(record->text), record->line);
    const char *file = names->sources.items[function->source].file;
    /* A live process has defined it since. */
    if (names->functions.count > known) {
        AUTO_FREE char *name = full_name(python_module_of(file), function->name);
        function->name = arena_copy(&names->strings, name);
    }
    return (struct region){.name = function->name,
                           .file = file,
                           .line = function->line,
                           .kind = STORE_KIND_FUNCTION,
                           .flags = record->flags & STORE_REGION_RETIRED,
                           .library = "Python",
                           .paradigm = STORE_PARADIGM_PYTHON};
}

void python_names_free(struct python_names *names)
{
    if (!names)
        return;
    free(names->sources.items);
    free(names->functions.items);
    map_free(&names->source_index);
    map_free(&names->function_index);
    arena_free(&names->strings);
    free(names);
}
