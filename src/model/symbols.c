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
    const char *library;
    uint32_t index; /* in the run, or MAP_ABSENT */
    bool tried;
    struct binary *binary;
};

struct key {
    uint64_t module, offset, use;
};

struct name {
    struct key key;
    struct code *chain;
    size_t length;
    bool lasting; /* false if another machine might know better */
};

struct symbols {
    struct run *run;
    ARRAY(struct module) modules;
    ARRAY(uint32_t) of_run; /* by the run's indices: the places in `modules` */
    ARRAY(struct name) names;
    size_t old_names; /* were in the file, or have been passed on */
    struct map module_index, name_index;
    struct arena strings;
    bool changed;
};

static char *names_path(const struct symbols *symbols)
{
    return format_string("%s/" STORE_NAMES_FILE, symbols->run->data_directory);
}

/* Adds a function to the end of a key's chain. */
static void add_code(struct symbols *symbols, struct key key, struct code code, bool lasting)
{
    uint32_t *index = map_put(&symbols->name_index, &key, sizeof key);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)symbols->names.count;
        ARRAY_PUSH(symbols->names, (struct name){key, .lasting = lasting});
    }
    struct name *name = &symbols->names.items[*index];
    size_t capacity = name->length;
    name->chain = array_grown(name->chain, &capacity, name->length + 1, sizeof code);
    code.site.function = arena_copy(&symbols->strings, code.site.function);
    code.site.file =
        code.site.file && *code.site.file ? arena_copy(&symbols->strings, code.site.file) : NULL;
    name->chain[name->length++] = code;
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
                add_code(
                    symbols, (struct key){name->module, name->offset, name->use},
                    (struct code){{name->text, store_second_string(name->text), NULL, name->line},
                                  name->declared_line,
                                  name->flags & 1},
                    true);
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
        for (const struct code *code = name->chain;
             saved && name->lasting && code < name->chain + name->length; code++) {
            struct store_name record = {0,
                                        code->site.line,
                                        name->key.module,
                                        name->key.offset,
                                        (uint16_t)name->key.use,
                                        code->hidden,
                                        code->declared_line};
            saved =
                store_append_text(&stream, STORE_NAME, &record, offsetof(struct store_name, text),
                                  code->site.function, code->site.file ? code->site.file : "");
        }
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
    symbols->old_names = symbols->names.count;
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    if (symbols->changed)
        save_names(symbols);
    symbols_discard(symbols);
}

void symbols_discard(struct symbols *symbols)
{
    ARRAY_EACH (module, symbols->modules)
        binary_close(module->binary);
    ARRAY_EACH (name, symbols->names)
        free(name->chain);
    free(symbols->modules.items);
    free(symbols->of_run.items);
    free(symbols->names.items);
    map_free(&symbols->module_index);
    map_free(&symbols->name_index);
    arena_free(&symbols->strings);
    free(symbols);
}

void symbols_turn_to(struct symbols *symbols, struct run *run)
{
    symbols->run = run;
    symbols->of_run.count = 0;
    ARRAY_EACH (module, symbols->modules)
        module->index = MAP_ABSENT;
}

void symbols_pack_news(struct symbols *symbols, struct parcel *out)
{
    for (; symbols->old_names < symbols->names.count; symbols->old_names++) {
        const struct name *name = &symbols->names.items[symbols->old_names];
        if (!name->lasting)
            continue;
        wire_put_size(out, name->length);
        WIRE_PUT(out, name->key);
        for (const struct code *code = name->chain; code < name->chain + name->length; code++) {
            WIRE_PUT(out, *code);
            wire_put_text(out, code->site.function);
            wire_put_text(out, code->site.file);
        }
    }
    wire_put_size(out, 0);
}

void symbols_take_news(struct symbols *symbols, struct wire *in)
{
    for (size_t length; (length = wire_take_size(in));) {
        struct key key = WIRE_TAKE(in, struct key);
        bool is_new = map_get(&symbols->name_index, &key, sizeof key) == MAP_ABSENT;
        symbols->changed |= is_new;
        while (length--) {
            struct code code = WIRE_TAKE(in, struct code);
            code.site.function = wire_take_text(in);
            code.site.file = wire_take_text(in);
            if (is_new)
                add_code(symbols, key, code, true);
        }
    }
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

size_t module_record_size(const struct store_module *module)
{
    return sizeof *module + strlen(module->path) + 1;
}

static const struct store_module *copy_record(struct arena *arena,
                                              const struct store_module *record)
{
    size_t size = module_record_size(record);
    return memcpy(arena_allocate(arena, size), record, size);
}

uint32_t symbols_add_module(struct symbols *symbols, const struct store_module *record)
{
    struct run *run = symbols->run;
    uint64_t identity = identity_of(record);
    struct module *module = MAP_ITEM(
        &symbols->module_index, symbols->modules, &identity, sizeof identity,
        (struct module){copy_record(&symbols->strings, record), identity, .index = MAP_ABSENT});
    if (module->index != MAP_ABSENT)
        return module->index;
    module->library = text_base_name(module->record->path);
    module->index = (uint32_t)symbols->of_run.count;
    ARRAY_PUSH(symbols->of_run, (uint32_t)(module - symbols->modules.items));
    ARRAY_PUSH(run->modules,
               (struct module_file){copy_record(&run->arena, record), run_text(run, record->path),
                                    is_system_library(module->library),
                                    is_stave_library(module->library)});
    return module->index;
}

static struct module *module_at(const struct symbols *symbols, uint32_t index)
{
    return &symbols->modules.items[symbols->of_run.items[index]];
}

static char *nameless(const struct module *module, uint64_t address)
{
    const char *library = module->library;
    uint64_t start, end;
    if (!strcmp(library, STORE_KERNEL_MODULE))
        return format_string("%s", library);
    if (module->binary && binary_function_range(module->binary, address, &start, &end))
        return format_string("%s[0x%" PRIx64 "-0x%" PRIx64 "]", library, start, end);
    return format_string("%s+0x%" PRIx64, library, address);
}

/* False if the file is gone. */
static bool open_binary(struct module *module)
{
    if (!module->tried && strcmp(module->record->path, STORE_KERNEL_MODULE) != 0) {
        module->tried = true;
        module->binary = binary_open(module->record);
    }
    return module->binary || !module->tried;
}

struct binary *symbols_binary(struct symbols *symbols, uint32_t module_index, const char **gone)
{
    if (module_index == MAP_ABSENT)
        return NULL;
    struct module *module = module_at(symbols, module_index);
    *gone = open_binary(module) ? NULL : module->record->path;
    return module->binary;
}

static void resolve_anew(struct symbols *symbols, struct module *module, struct key key)
{
    if (!open_binary(module))
        run_problem(symbols->run, "missing_binary", -1,
                    "%s is gone or was rebuilt, so its functions have no names; put it back "
                    "and report again",
                    module->record->path);
    uint64_t address = key.offset - (key.use == SYMBOL_RETURN_ADDRESS);
    struct source_place chain[BINARY_DEEPEST_INLINING] = {0};
    size_t length = module->binary
                        ? binary_look_up(module->binary, address, key.use == SYMBOL_FUNCTION, chain)
                        : 1;
    if (!chain->function)
        chain->function = nameless(module, address);
    symbols->changed |= module->binary != NULL;
    for (struct source_place *place = chain; place < chain + length; place++) {
        add_code(symbols, key,
                 (struct code){{place->function, place->file, NULL, place->line},
                               place->declared_line,
                               place->hidden},
                 module->binary);
        free(place->function);
        free(place->file);
    }
}

const struct code *symbols_expand(struct symbols *symbols, uint32_t module_index, uint64_t offset,
                                  enum symbol_use use, size_t *length)
{
    static const struct code unknown = {{.function = "(unknown code)", .library = "(unknown)"}};
    *length = 1;
    if (module_index == MAP_ABSENT && use == SYMBOL_FUNCTION)
        run_problem(symbols->run, "unknown_code", -1,
                    "some functions have no names, since their process could not tell which file "
                    "holds them; it needs /proc, a free descriptor and a little memory for that");
    if (module_index == MAP_ABSENT)
        return &unknown;
    struct module *module = module_at(symbols, module_index);
    struct key key = {module->identity, offset, use};
    if (map_get(&symbols->name_index, &key, sizeof key) == MAP_ABSENT)
        resolve_anew(symbols, module, key);
    const struct name *name =
        &symbols->names.items[map_get(&symbols->name_index, &key, sizeof key)];
    for (size_t i = 0; i < name->length; i++)
        name->chain[i].site.library = module->library;
    *length = name->length;
    return name->chain;
}
