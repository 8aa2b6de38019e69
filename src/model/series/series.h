/* Several runs side by side, in one call tree. Their regions are matched by name, across builds and
 * tools. A run may be freed once it has been added. */
#pragma once

#include "model/profile.h"
#include "model/series/spelling.h"

/* A run's own tree, until the series is matched. */
struct member {
    uint32_t method;       /* the same for runs that were measured alike */
    ARRAY(uint32_t) names; /* by region: an index of the series' names, or MAP_ABSENT */
    ARRAY(struct path) paths;
    double *values;
};

/* A name as it was, and the region that it became. */
struct alias {
    const char *name;
    uint32_t region;
};

/* Starts as all zero but for the first two fields. */
struct series {
    size_t column_count;
    uint64_t visit_columns; /* a bit for each; a caller does not inherit them */

    ARRAY(struct member) members;
    struct map methods;
    struct run *names;                /* has only regions: every name of every member */
    ARRAY(struct spelling) spellings; /* of those */

    /* Once matched. */
    struct run *tree; /* has only regions and paths */
    double *values;
    ARRAY(struct alias) aliases; /* where the two differ */
    /* Functions that some way of measuring never saw, and whose callers stand for them. */
    size_t folded_count;
};

/* Takes over `values`, which has column_count numbers for each of the run's paths. They are the
 * paths' own, so they add up where paths are merged. */
void series_add(struct series *series, const struct profile *profile, double *values);

void series_match(struct series *series);

/* One for each member; 0 where it lacks the path. */
static inline double *series_values(const struct series *series, uint32_t path, size_t column)
{
    return &series->values[(path * series->column_count + column) * series->members.count];
}

void series_free(struct series *series);
