/* Parts of a run in words, for more than one view. The caller frees each string. */
#pragma once

#include "model/profile.h"

/* A region's name for people: a function's is shortened, and a retired one is marked. */
char *describe_region(const struct region *region);

/* As "solve (solver.f90:212)", or without the parenthesis if the place is unknown. */
char *describe_function(const char *function, const char *file, unsigned line);

/* As "solver.f90:212", or "". */
char *describe_line(const char *file, unsigned line);

/* What a location's open MPI call waits for, or "". */
char *describe_waiting(const struct run *run, const struct location *location);

/* Which busy libraries have no source lines, and the remedy; null if none. */
char *describe_missing_debug_information(const struct profile *profile);

/* Whether the thread was cut off, or is still going. */
bool is_unfinished(const struct run *run, const struct location *location);
