/* The call trees of one process's locations, as the loader works on them. */
#pragma once

#include "model/stored.h"

struct node {
    struct store_node record; /* a copy, since a live one changes */
    uint32_t path, site;
    bool hidden; /* its time belongs to its parent */
    /* Set by samples.c. */
    double sampled_s; /* the part of its time that went to its samples' paths */
    double off_cpu_s;
};

static inline bool node_has_visits(const struct node *node)
{
    return !node->hidden && STORE_KEY_TAG(node->record.key) != STORE_TAG_LINK;
}

struct tree {
    const struct stored_location *stored;
    ARRAY(struct node) nodes;
    const struct store_frame *frames; /* null if the stack is lost */
    size_t depth;
    const struct store_operation *requests;
    size_t request_room;
    uint32_t location;   /* 1 plus its index in the run; 0 if it is not shown */
    size_t placed;       /* the nodes below this have their paths */
    uint64_t last_pause; /* ticks that recording was off after the last event */
    uint32_t last_pause_path;
    bool is_bystander; /* it is not shown, and adds no path */
};

/* Where a return address leads from a path: to its function, and those inlined there. */
struct step {
    uint32_t path;
    uint32_t site; /* UNKNOWN_SITE if the code is not shown */
};

struct forest {
    struct stored_run *stored;
    struct stored_process *process;
    struct tree *trees;
    size_t tree_count;
    struct map tree_index; /* by stream */
    struct map step_index; /* where Python has a say */
    ARRAY(struct step) steps;
    struct {
        uint32_t id; /* plus 1 */
        uint32_t index;
    } last_module;
    struct {
        bool has_frames;
        bool was_sampled; /* from some time on, calls were not counted */
        uint32_t module;  /* of the interpreter */
    } python;
};

/* Reads the trees, and gives each node its path in the run. */
MUST_USE struct error *forest_read(struct forest *forest, struct stored_run *stored,
                                   struct stored_process *process);
void forest_free(struct forest *forest);

/* The run's module, or MAP_ABSENT, and its region, for one of the process's ids. */
uint32_t forest_module(struct forest *forest, uint32_t id);
uint32_t forest_region(const struct forest *forest, uint32_t id);

/* Code between the program's own functions and the regions that stand for it, or before main. */
bool forest_is_plumbing(const char *library, uint32_t path);

/* `outermost` says that the place may lie in a function that `path` has already. */
struct step forest_step(struct forest *forest, uint32_t path, uint64_t place, bool outermost);

/* python.c */
void forest_define_python(struct forest *forest);
/* Whether the code at a place is Python's own, or only binds MPI to it. */
bool forest_is_python_plumbing(const struct forest *forest, uint64_t place);
/* As forest_step, where Python has a say. False where it has none. */
bool forest_python_step(struct forest *forest, uint64_t place, bool outermost, struct step *step);
/* For a node of this region, whose visits were counted. */
void forest_note_python_visits(struct forest *forest, uint32_t region);

/* samples.c: divides the nodes' time among their samples, and notes the trace's blocks.
 * `traced` may be null. */
MUST_USE struct error *forest_read_channels(struct forest *forest, struct tree *tree,
                                            struct location *location,
                                            struct traced_location *traced);

/* resources.c */
void forest_add_access(const struct forest *forest, const struct store_node *cell,
                       const struct node *call, struct location *location);
/* The innermost place above a call that is in no standard library. */
uint32_t forest_programs_site(const struct forest *forest, const struct tree *tree,
                              const struct node *call);
/* After the process's locations. */
void forest_load_heap(struct forest *forest);

/* The path that a sample has from `path` on, without its `skipped` innermost places. */
struct step forest_follow(struct forest *forest, uint32_t path, const struct store_sample *sample,
                          size_t skipped);

/* counter_values.c: adds the counters' values, divided among the samples' paths. */
void forest_add_counts(struct forest *forest, const struct tree *tree, struct location *location);

/* trace/stored_trace.c */
void stored_trace_finish_location(struct traced_location *traced, const struct tree *tree,
                                  struct location *location);
