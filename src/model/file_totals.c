#include "model/file_totals.h"

#include "model/rows.h"

/* `seen` has the files of each use, which `number` tells apart. */
static void add(struct file_use *use, uint32_t number, const struct file_access *access, int rank,
                struct map *seen)
{
    uint32_t *known = map_put(seen, (uint32_t[]){number, access->file}, 2 * sizeof number);
    use->file_count += *known == MAP_ABSENT;
    *known = 0;
    use->layers |= 1U << access->layer;
    rank_set_add(&use->ranks, rank, rank);
    if (access->bucket) {
        use->transfers[access->operation] += (double)access->count;
        use->bytes[access->operation] += access->amount;
        return;
    }
    use->calls += (double)access->count;
    use->opens += access->operation == STORE_FILE_OPEN ? (double)access->count : 0;
    use->seconds += access->amount;
    if (access->operation <= STORE_FILE_WRITE)
        use->transfer_s[access->operation] += access->amount;
}

static int by_falling_time(const void *left, const void *right)
{
    const struct file_use *a = left, *b = right;
    int order = COMPARE(b->seconds, a->seconds);
    return order ? order : COMPARE(a->file, b->file);
}

struct file_totals file_totals(const struct profile *profile, unsigned grouping)
{
    const struct run *run = profile->run;
    struct file_totals totals = {0};
    AUTO_MAP index = {0};
    AUTO_MAP seen = {0};
    ARRAY_EACH (location, run->locations) {
        const struct process *process = &run->processes.items[location->process];
        if (!profile_includes(profile, process))
            continue;
        ARRAY_EACH (access, location->accesses) {
            if (!profile_covers(profile, access->path))
                continue;
            uint32_t key[] = {grouping & BY_FILE ? access->file : 0,
                              grouping & BY_CALL ? access->path : 0,
                              grouping & BY_CALL ? access->site : 0};
            struct file_use *use =
                MAP_ITEM(&index, totals.uses, key, sizeof key,
                         (struct file_use){access->file, access->path, access->site});
            add(use, (uint32_t)(use - totals.uses.items), access, process->rank, &seen);
            add(&totals.all, MAP_ABSENT, access, process->rank, &seen);
            if (access->bucket) {
                totals.sizes[access->operation][access->bucket].messages += access->count;
                totals.sizes[access->operation][access->bucket].bytes += access->amount;
            }
        }
    }
    ARRAY_SORT(totals.uses, by_falling_time);
    return totals;
}

void file_totals_free(struct file_totals *totals)
{
    ARRAY_EACH (use, totals->uses)
        rank_set_free(&use->ranks);
    rank_set_free(&totals->all.ranks);
    free(totals->uses.items);
}

const char *io_layer_name(enum store_io_layer layer)
{
    static const char *const names[STORE_LAYER_END] = {"POSIX", "stdio", "MPI-IO"};
    return names[layer];
}
