/* Runs, sorted by their parameters. Those at one point are repetitions. */
#pragma once

#include "model/series/parameters.h"

struct named_parameters {
    const char *run;
    struct parameters parameters;
};

struct design_point {
    double at[MOST_PARAMETERS];
    size_t first, count; /* in the design's order */
};

struct design {
    /* The parameters that vary come first. They are followed by those that only ever change with
     * one of them, as the size does with the ranks in weak scaling. */
    size_t free_count, count;
    const char *names[MOST_PARAMETERS];
    size_t leader[MOST_PARAMETERS];       /* of a follower */
    size_t value_counts[MOST_PARAMETERS]; /* how many different ones each has */
    ARRAY(struct design_point) points;    /* ascending */
    size_t *order;                        /* the runs, point by point */
};

/* Of two parameters that change together, one in `favoured` leads; else the earlier. The design
 * points into `runs`. */
MUST_USE struct error *design_find(struct design *design, const struct named_parameters *runs,
                                   size_t count, const struct parameters *favoured);

/* The position among the names, or SIZE_MAX. */
size_t design_parameter(const struct design *design, const char *name);

void design_free(struct design *design);
