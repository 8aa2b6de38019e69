#include "counters/catalog.h"

#include <ctype.h>
#include <dirent.h>
#include <string.h>

char *catalog_key(const char *name)
{
    char *lower = format_string("%s", name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

const struct definition *catalog_find(const struct catalog *catalog, const char *name)
{
    AUTO_FREE char *key = catalog_key(name);
    uint32_t index = map_get(&catalog->index, key, strlen(key));
    return index == MAP_ABSENT ? NULL : &catalog->definitions.items[index];
}

static int is_definition_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && !strcasecmp(suffix, ".ini");
}

static struct error *read_place(struct catalog *catalog, const char *place, bool must_exist)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(place, &entries, is_definition_file, versionsort);
    if (count < 0)
        return must_exist ? catalog_read_file(catalog, place) : NULL;
    struct error *error = NULL;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = format_string("%s/%s", place, entries[i]->d_name);
        error = error ? error : catalog_read_file(catalog, path);
        free(entries[i]);
    }
    return error;
}

struct error *catalog_load(struct catalog *catalog, const char *own)
{
    TRY(read_place(catalog, own, true));
    ARRAY_EACH (definition, catalog->definitions)
        definition->is_built_in = true;
    const char *settings = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    AUTO_FREE char *personal = settings && *settings
                                   ? format_string("%s/stave/counters", settings)
                                   : format_string("%s/.config/stave/counters", home ? home : "");
    TRY(read_place(catalog, personal, false));
    const char *more = getenv("STAVE_COUNTER_PATH");
    char *rest = arena_copy(&catalog->strings, more ? more : "");
    for (const char *place; (place = strsep(&rest, ":"));)
        if (*place)
            TRY(read_place(catalog, place, true));
    return NULL;
}

void catalog_free(struct catalog *catalog)
{
    ARRAY_EACH (definition, catalog->definitions)
        free(definition->formulas.items);
    free(catalog->definitions.items);
    map_free(&catalog->index);
    arena_free(&catalog->strings);
}
