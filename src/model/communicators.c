/* Rebuilds communicators from what each rank noted by itself. */
#include "model/communicators.h"

#include "model/stored.h"

#include <string.h>

/* Equal on all members of a communicator, and on no others. */
struct identity {
    uint32_t job, origin, parent, index;
    int32_t colour, tag;
    uint64_t sides[2];
};

static struct identity identify(const struct process *process,
                                const struct store_communicator *record, uint32_t parent,
                                struct map *local)
{
    struct identity identity = {process->job, record->origin};
    if (record->origin == STORE_COMM_SELF) {
        identity.colour = process->rank;
    } else if (record->origin == STORE_COMM_DERIVED) {
        identity.parent = parent;
        identity.index = record->index;
        identity.colour = record->colour;
    } else if (record->origin != STORE_COMM_WORLD) {
        uint64_t own =
            hash_bytes(HASH_SEED, record->ranges, record->local_ranges * sizeof *record->ranges);
        uint64_t other = hash_bytes(HASH_SEED, record->ranges + record->local_ranges,
                                    record->remote_ranges * sizeof *record->ranges);
        identity.sides[0] = MIN(own, other);
        identity.sides[1] = MAX(own, other);
        identity.tag = record->tag;
        /* The same ranks make theirs in the same order. */
        identity.index = ++*map_put(local, &identity, sizeof identity);
    }
    return identity;
}

static void add_ranges(struct group *group, const struct store_range *ranges, uint32_t count)
{
    int position = 0;
    for (uint32_t i = 0;
         i < count && ranges[i].count > 0 && ranges[i].count <= group->size - position; i++) {
        ARRAY_PUSH(group->parts, (struct members){position, ranges[i]});
        position += ranges[i].count;
    }
}

static struct communicator describe(const struct run *run, const struct stored_process *process,
                                    const struct store_communicator *record, uint32_t parent)
{
    struct communicator made = {"unknown",
                                run->processes.items[process->index].job,
                                parent,
                                {{record->size}, {record->remote_size}}};
    uint32_t constructor = stored_look_up(&process->regions, record->constructor);
    if (constructor != MAP_ABSENT)
        made.name = run->regions.items[constructor].name;
    if (record->origin == STORE_COMM_WORLD || record->origin == STORE_COMM_SELF)
        made.name = record->origin == STORE_COMM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF";
    if (record->origin == STORE_COMM_WORLD)
        add_ranges(&made.sides[0], &(struct store_range){0, record->size, 1}, 1);
    add_ranges(&made.sides[0], record->ranges, record->local_ranges);
    add_ranges(&made.sides[1], record->ranges + record->local_ranges, record->remote_ranges);
    return made;
}

void stored_add_communicator(struct stored_run *stored, struct stored_process *process,
                             const struct store_communicator *record, struct map *local)
{
    struct run *run = stored->run;
    if (record->size <= 0 || record->size > MOST_RANKS || record->remote_size < 0 ||
        record->remote_size > MOST_RANKS)
        return;
    const struct process *owner = &run->processes.items[process->index];
    uint32_t parent = stored_look_up(local, record->parent);
    if (parent == MAP_ABSENT)
        parent = NO_COMMUNICATOR;
    struct identity identity = identify(owner, record, parent, local);
    uint32_t *known = map_put(&stored->communicator_index, &identity, sizeof identity);
    if (*known == MAP_ABSENT) {
        *known = (uint32_t)run->communicators.count;
        ARRAY_PUSH(run->communicators, describe(run, process, record, parent));
    }
    /* A later communicator may get the same handle, and only the latest matters to an open call. */
    *stored_define(local, record->id) = *known;
    *stored_define(&process->communicators, record->handle) = *known;
    if (record->origin == STORE_COMM_DERIVED || record->origin == STORE_COMM_SELF) {
        struct communicator *communicator = &run->communicators.items[*known];
        communicator->ambiguous |= communicator->sides[0].size != record->size;
        ARRAY_PUSH(communicator->sides[0].parts,
                   (struct members){record->rank, {owner->rank, 1, 0}});
    }
}

static int by_position(const void *left, const void *right)
{
    return COMPARE(((const struct members *)left)->position,
                   ((const struct members *)right)->position);
}

void stored_check_communicators(struct stored_run *stored)
{
    ARRAY_EACH (communicator, stored->run->communicators) {
        struct group *group = &communicator->sides[0];
        ARRAY_SORT(group->parts, by_position);
        for (size_t i = 1; i < group->parts.count; i++)
            communicator->ambiguous |=
                group->parts.items[i].position == group->parts.items[i - 1].position;
        if (!communicator->ambiguous)
            continue;
        ARRAY_EACH (part, group->parts)
            run_problem(stored->run, "ambiguous_communicator", part->range.first,
                        "the ranks disagree on the members of a communicator from %s, so its peers "
                        "are not named",
                        communicator->name);
    }
}

int group_world_rank(const struct group *group, int position)
{
    size_t low = BISECT(i, group->parts.count, group->parts.items[i].position <= position);
    if (!low)
        return -1;
    const struct members *part = &group->parts.items[low - 1];
    int64_t step = (int64_t)position - part->position;
    int64_t rank = part->range.first + step * part->range.stride;
    return step < part->range.count && rank >= 0 && rank <= INT32_MAX ? (int)rank : -1;
}

static bool has_member(const struct group *group, int rank)
{
    for (int position = 0; position < group->size; position++)
        if (group_world_rank(group, position) == rank)
            return true;
    return false;
}

int operation_world_peer(const struct run *run, const struct operation *operation, int own_rank)
{
    const struct communicator *communicator = &run->communicators.items[operation->communicator];
    if (communicator->ambiguous || operation->peer < 0)
        return -1;
    bool on_second_side =
        communicator->sides[1].size && has_member(&communicator->sides[0], own_rank);
    return group_world_rank(&communicator->sides[on_second_side], operation->peer);
}
