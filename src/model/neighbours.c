#include "model/neighbours.h"

#include "model/names.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

bool *regions_matching(const struct profile *profile, const char *pattern)
{
    const struct run *run = profile->run;
    bool *chosen = allocate(run->regions.count, sizeof *chosen), any = false;
    for (size_t region = 1; region < run->regions.count; region++) {
        const char *name = run->regions.items[region].name;
        AUTO_FREE char *shortened = name_shortened(name);
        chosen[region] = profile->regions[region].seen &&
                         (!strcmp(pattern, name) || !fnmatch(pattern, name, 0) ||
                          !fnmatch(pattern, shortened, 0));
        any |= chosen[region];
    }
    if (any)
        return chosen;
    free(chosen);
    return NULL;
}

static int by_falling_time(const void *left, const void *right)
{
    return COMPARE(((const struct neighbour *)right)->seconds,
                   ((const struct neighbour *)left)->seconds);
}

/* Whether an enclosing path has counted this one's time for the same pair already. */
static bool is_repeated(const struct run *run, uint32_t path, const bool *chosen, bool callers)
{
    const struct path *paths = run->paths.items;
    for (uint32_t outer = paths[path].parent; outer != ROOT_PATH; outer = paths[outer].parent)
        if (callers ? chosen[paths[outer].region]
                    : paths[outer].region == paths[path].region &&
                          chosen[paths[paths[outer].parent].region])
            return true;
    return false;
}

static neighbours collect(const struct profile *profile, const bool *chosen, bool callers)
{
    const struct run *run = profile->run;
    neighbours found = {0};
    AUTO_FREE size_t *positions = allocate(run->regions.count, sizeof *positions);
    ARRAY_EACH (path, profile->order) {
        uint32_t inner = run->paths.items[*path].region,
                 outer = run->paths.items[run->paths.items[*path].parent].region;
        uint32_t other = callers ? outer : inner;
        if (!chosen[callers ? inner : outer] || chosen[other])
            continue;
        if (!positions[other]) {
            ARRAY_PUSH(found, (struct neighbour){other, 0, NAN});
            positions[other] = found.count;
        }
        struct neighbour *neighbour = &found.items[positions[other] - 1];
        const struct totals *totals = &profile->paths[*path];
        neighbour->seconds += is_repeated(run, *path, chosen, callers) ? 0 : totals->inclusive_s;
        if (totals->counted)
            neighbour->visits = fmax(neighbour->visits, 0) + (double)totals->visits;
    }
    ARRAY_SORT(found, by_falling_time);
    return found;
}

neighbours profile_callers(const struct profile *profile, const bool *chosen)
{
    return collect(profile, chosen, true);
}

neighbours profile_callees(const struct profile *profile, const bool *chosen)
{
    return collect(profile, chosen, false);
}
