/* The definitions of a Cube file, as read. Regions, paths, processes and locations go straight into
 * the run. */
#pragma once

#include "formats/cube/container.h"
#include "formats/cube/cube.h"

struct stored_metric {
    uint32_t id, parent; /* the parent is an index, or NO_NODE */
    bool is_inclusive, is_ghost, is_derived;
    const char *name, *own_name, *statistic, *title, *type, *unit, *description;
};

struct defined_region {
    const char *name, *mangled, *paradigm, *role, *file, *note;
    uint32_t id, line, index; /* in the run, or 0 until a node uses it */
    bool is_root;
};

struct call_node {
    uint32_t path;
    uint32_t region; /* among the anchor's */
    uint32_t number_parameters, text_parameters;
    bool is_task_root; /* TASKS, which holds the bodies of all tasks */
    bool repeats_task; /* where a task ran: its time and visits are under TASKS too */
};

struct anchor {
    const char *creator;
    bool is_ours;
    const char *argument_count;           /* of the program; null if unknown */
    ARRAY(struct fact) definition_counts; /* by Score-P, which names them as OTF2 does */
    ARRAY(struct defined_region) regions;
    ARRAY(struct stored_metric) metrics;
    ARRAY(struct tree_node) tree;
    ARRAY(struct call_node) nodes; /* as `tree` */
    ARRAY(uint32_t) locations;     /* by column; NO_NODE for one that only holds metrics */
    struct arena strings;
};

MUST_USE struct error *anchor_load(struct anchor *anchor, const struct container *container,
                                   struct run *run);
void anchor_free(struct anchor *anchor);
