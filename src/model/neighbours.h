/* The callers and the callees of chosen regions. */
#pragma once

#include "model/profile.h"

struct neighbour {
    uint32_t region; /* 0: the region has no caller there */
    double seconds;  /* inclusive: the chosen region's under a caller, or a callee's own */
    double visits;   /* likewise; NAN if unknown */
};
typedef ARRAY(struct neighbour) neighbours;

/* A flag for each region: whether its name, whole or shortened, is or matches the glob. The caller
 * frees the array. Null if no region of the profile matches. */
bool *regions_matching(const struct profile *profile, const char *pattern);

/* By falling time. Calls among the chosen regions are inside them, and so are not listed. The
 * caller frees the items. */
neighbours profile_callers(const struct profile *profile, const bool *chosen);
neighbours profile_callees(const struct profile *profile, const bool *chosen);
