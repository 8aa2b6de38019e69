#include "model/symbols.h"

#include "base/text.h"
#include "model/binary.h"
#include "store/reader.h"
#include "store/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct module {
    const struct store_module *record;
    uint64_t identity;
    bool tried;
    struct binary *binary;
};

struct key {
    uint64_t module, offset, use;
};

struct name {
    struct key key;
    const char *function, *file; /* "" if unknown */
    unsigned line;
    bool lasting; /* false if another machine might know better */
};

struct symbols {
    struct run *run;
    ARRAY(struct module) modules;
    ARRAY(struct name) names;
    struct map module_index, name_index;
    struct arena strings;
    bool changed;
};

static char *names_path(const struct symbols *symbols)
{
    return format_string("%s/" STORE_NAMES_FILE, symbols->run->directory);
}

static uint32_t add_name(struct symbols *symbols, struct name name)
{
    name.function = arena_copy(&symbols->strings, name.function);
    name.file = arena_copy(&symbols->strings, name.file);
    ARRAY_PUSH(symbols->names, name);
    return *map_put(&symbols->name_index, &name.key, sizeof name.key) =
               (uint32_t)symbols->names.count - 1;
}

/* What a damaged file lacks is resolved again. */
static void load_names(struct symbols *symbols)
{
    AUTO_FREE char *path = names_path(symbols);
    struct store_reader reader;
    error_free(store_reader_open(&reader, path, true));
    for (struct store_cursor cursor = {&reader}; store_next_stream(&cursor);) {
        for (struct store_record record; store_next_record(&cursor, &record);) {
            const struct store_name *name = record.data;
            if (record.type == STORE_NAME)
                add_name(symbols, (struct name){{name->module, name->offset, name->use},
                                                name->text,
                                                store_second_string(name->text),
                                                name->line,
                                                true});
        }
    }
    store_reader_close(&reader);
}

static void save_names(const struct symbols *symbols)
{
    AUTO_FREE char *path = names_path(symbols);
    AUTO_FREE char *temporary = format_string("%s.%d", path, getpid());
    struct store_file file = {0};
    unlink(temporary);
    bool saved = !store_file_open(&file, temporary, STORE_CLOCK_MONOTONIC);
    struct store_stream stream = {0};
    if (saved)
        store_stream_open(&stream, &file);
    ARRAY_EACH (name, symbols->names) {
        struct store_name record = {.line = name->line,
                                    .module = name->key.module,
                                    .offset = name->key.offset,
                                    .use = (uint32_t)name->key.use};
        if (saved && name->lasting)
            saved =
                store_append_text(&stream, STORE_NAME, &record, offsetof(struct store_name, text),
                                  name->function, name->file);
    }
    store_stream_close(&stream);
    store_file_close(&file);
    if (!saved || rename(temporary, path))
        unlink(temporary);
}

struct symbols *symbols_open(struct run *run)
{
    struct symbols *symbols = allocate(1, sizeof *symbols);
    symbols->run = run;
    load_names(symbols);
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    if (symbols->changed)
        save_names(symbols);
    ARRAY_EACH (module, symbols->modules)
        binary_close(module->binary);
    free(symbols->modules.items);
    free(symbols->names.items);
    map_free(&symbols->module_index);
    map_free(&symbols->name_index);
    arena_free(&symbols->strings);
    free(symbols);
}

static uint64_t identity_of(const struct store_module *module)
{
    uint64_t hash = hash_bytes(HASH_SEED, module->path, strlen(module->path));
    if (module->build_id_size)
        return hash_bytes(hash, module->build_id,
                          MIN(module->build_id_size, sizeof module->build_id));
    hash = hash_bytes(hash, &module->file_size, sizeof module->file_size);
    return hash_bytes(hash, &module->modified_s, sizeof module->modified_s);
}

uint32_t symbols_add_module(struct symbols *symbols, const struct store_module *module)
{
    uint64_t identity = identity_of(module);
    uint32_t *index = map_put(&symbols->module_index, &identity, sizeof identity);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)symbols->modules.count;
        ARRAY_PUSH(symbols->modules, (struct module){module, identity});
    }
    return *index;
}

static uint32_t resolve_anew(struct symbols *symbols, struct module *module, struct key key)
{
    if (!module->tried) {
        module->tried = true;
        module->binary = binary_open(module->record);
        if (!module->binary)
            run_problem(symbols->run, "missing_binary", -1,
                        "%s is gone or was rebuilt, so its functions have no names; put it back "
                        "and report again",
                        module->record->path);
    }
    struct source_place place = {0};
    if (module->binary)
        place = binary_look_up(module->binary, key.offset - (key.use == SYMBOL_RETURN_ADDRESS),
                               key.use == SYMBOL_FUNCTION);
    if (!place.function)
        place.function =
            format_string("%s+0x%" PRIx64, text_base_name(module->record->path), key.offset);
    symbols->changed |= module->binary != NULL;
    uint32_t index =
        add_name(symbols, (struct name){key, place.function, place.file ? place.file : "",
                                        place.line, module->binary != NULL});
    free(place.function);
    free(place.file);
    return index;
}

struct site symbols_resolve(struct symbols *symbols, uint32_t module_index, uint64_t offset,
                            enum symbol_use use)
{
    if (module_index == MAP_ABSENT)
        return (struct site){.function = "(unknown code)", .library = "(unknown)"};
    struct module *module = &symbols->modules.items[module_index];
    struct key key = {module->identity, offset, use};
    uint32_t index = map_get(&symbols->name_index, &key, sizeof key);
    if (index == MAP_ABSENT)
        index = resolve_anew(symbols, module, key);
    const struct name *name = &symbols->names.items[index];
    return (struct site){name->function, *name->file ? name->file : NULL,
                         text_base_name(module->record->path), name->line};
}
