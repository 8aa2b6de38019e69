/* Finds the errors of a run that `stave check` recorded. The run may still be going. */
#pragma once

#include "base/error.h"
#include "model/faults.h"

/* Fills in run->check, and adds the faults to the run's problems. Does nothing for another run, or
 * a second time. */
void check_run(struct run *run);

/* The same if some of its processes wait for each other for good. If not, the run is used up. */
bool check_run_if_deadlocked(struct run *run);

/* Reads a file of suppressions into rules, as struct check has them. */
struct suppressions {
    ARRAY(const char *) rules;
    struct arena strings;
};
MUST_USE struct error *suppressions_read(struct suppressions *suppressions, const char *path);
