/* Reads a run directory into the model. The run may be unfinished, or still going. */
#pragma once

#include "model/run.h"

struct transport;

struct loading {
    bool salvage;     /* damage becomes one of the run's problems instead of an error */
    bool keep_clocks; /* no node is moved */
    /* Its rows will only be summed and judged, through rows.h. A run of several nodes is then
     * loaded by parts, in little memory; see parts/parts.h. That leaves any trace unread. */
    bool only_reported;
    bool events;                     /* the trace is needed, if there is one */
    const struct transport *helpers; /* null, or its other processes are in run_help_load */
    const struct rank_set *counted;  /* the ranks that will be summed; null: all */
};

MUST_USE struct error *run_load_directory(const char *directory, const struct loading *loading,
                                          struct run **run);
MUST_USE struct error *run_load(const char *directory, bool salvage, struct run **run);

/* The same for a new run that has its two directories. After a failure, it is freed. */
MUST_USE struct error *run_load_files(struct run **run, const struct loading *loading);

/* Whether this is a run directory whose first node has no trace. */
bool run_seems_untraced(const char *directory);

/* Every process but the first loads parts for it, until the first dismisses them. */
MUST_USE struct error *run_help_load(const struct transport *transport);
void run_dismiss_helpers(const struct transport *transport);

/* The run in the current directory that started last. The caller frees the name. */
MUST_USE struct error *run_find_latest(char **directory);

#define EXPERIMENT_MANIFEST "MANIFEST.md"

/* The run in an experiment directory, or null if that is none. The caller frees the path. */
char *run_inside(const char *directory);
