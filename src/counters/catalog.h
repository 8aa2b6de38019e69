/* The events, metrics and groups that the data files define. docs/counters.md has their format. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "counters/derived.h"

enum definition_kind { DEFINES_EVENT, DEFINES_METRIC, DEFINES_GROUP };

struct definition {
    enum definition_kind kind;
    struct derived derived;       /* an event has the name and the unit, and a group the name */
    const char *about, *members;  /* may be empty */
    ARRAY(const char *) formulas; /* the first that can be counted here holds */
    const char *file;
    unsigned line;
    bool is_built_in;
};

/* All zero is empty. */
struct catalog {
    ARRAY(struct definition) definitions;
    struct map index;
    struct arena strings;
};

#define COUNTER_DEFINITIONS "share/stave/counters" /* within an installation */

/* Reads Stave's own files, from this directory, then the user's. A later definition replaces an
 * earlier one of the same name. */
MUST_USE struct error *catalog_load(struct catalog *catalog, const char *own);

MUST_USE struct error *catalog_read_file(struct catalog *catalog, const char *path);

/* What a name is listed under in the index. The caller frees it. */
char *catalog_key(const char *name);

/* Letter case does not matter. Null if there is none. */
const struct definition *catalog_find(const struct catalog *catalog, const char *name);

void catalog_free(struct catalog *catalog);
