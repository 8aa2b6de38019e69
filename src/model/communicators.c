/* Rebuilds communicators, windows and groups from what each rank noted by itself. */
#include "model/communicators.h"

#include "model/parts/parts.h"
#include "model/roles.h"

#include <string.h>

/* Equal on all members of a communicator, and on no others. */
struct mpi_identity {
    uint32_t job, origin, parent, index;
    int32_t colour, tag;
    uint64_t sides[2];
};

/* The origins of the identities of what is no communicator. */
enum { OF_WINDOW = 1 << 16, OF_GROUP };

static uint32_t index_of(const struct id_map *ids, uint32_t id)
{
    const uint64_t *index = id_map_find(ids, id);
    return index ? (uint32_t)*index : MAP_ABSENT;
}

static struct mpi_identity identify(const struct process *process,
                                    const struct store_communicator *record, uint32_t parent,
                                    struct map *local)
{
    struct mpi_identity identity = {process->job, record->origin};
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
    if ((made.is_shmem = record->origin == STORE_COMM_SHMEM))
        made.name = shmem_team_name(record->size, run->processes.items[process->index].world_size);
    if (record->origin == STORE_COMM_WORLD)
        add_ranges(&made.sides[0], &(struct store_range){0, record->size, 1}, 1);
    add_ranges(&made.sides[0], record->ranges, record->local_ranges);
    add_ranges(&made.sides[1], record->ranges + record->local_ranges, record->remote_ranges);
    return made;
}

/* The others are described in full by each member. */
static bool members_add_themselves(uint32_t origin)
{
    return origin == STORE_COMM_DERIVED || origin == STORE_COMM_SELF;
}

static void add_communicator(struct stored_run *stored, struct stored_process *process,
                             struct trace_ids *ids, const struct store_communicator *record,
                             struct map *local)
{
    struct run *run = stored->run;
    if (record->size <= 0 || record->size > MOST_RANKS || record->remote_size < 0 ||
        record->remote_size > MOST_RANKS)
        return;
    const struct process *owner = &run->processes.items[process->index];
    uint32_t parent = index_of(&ids->communicators, record->parent);
    if (parent == MAP_ABSENT)
        parent = NO_COMMUNICATOR;
    struct mpi_identity identity = identify(owner, record, parent, local);
    uint32_t *known = map_put(&stored->communicator_index, &identity, sizeof identity);
    if (*known == MAP_ABSENT) {
        *known = (uint32_t)run->communicators.count;
        ARRAY_PUSH(run->communicators, describe(run, process, record, parent));
        ARRAY_PUSH(stored->identities, identity);
    }
    *id_map_put(&ids->communicators, record->id) = *known;
    /* A later communicator may get the same handle, and only the latest matters to an open call. */
    *stored_define(&process->communicators, record->handle) = *known;
    if (members_add_themselves(record->origin)) {
        struct communicator *communicator = &run->communicators.items[*known];
        communicator->ambiguous |= communicator->sides[0].size != record->size;
        ARRAY_PUSH(communicator->sides[0].parts,
                   (struct members){record->rank, {owner->rank, 1, 0}});
    }
}

static struct communicator *find_communicator(struct run *run, const struct trace_ids *ids,
                                              uint32_t id)
{
    uint32_t index = index_of(&ids->communicators, id);
    return index == MAP_ABSENT ? NULL : &run->communicators.items[index];
}

static bool fills(const int32_t *sizes, uint32_t dimensions, int members)
{
    int64_t places = 1;
    for (uint32_t i = 0; i < dimensions && places > 0 && places <= members; i++)
        places *= MAX(sizes[i], 0);
    return places == members;
}

static void add_topology(struct communicator *communicator, const struct store_topology *record)
{
    if (!communicator)
        return;
    int size = communicator->sides[0].size;
    const int32_t *periodic = record->values + record->dimensions,
                  *sources = periodic + record->dimensions;
    if (!communicator->dimensions.count && fills(record->values, record->dimensions, size))
        for (uint32_t i = 0; i < record->dimensions; i++)
            ARRAY_PUSH(communicator->dimensions,
                       (struct dimension){record->values[i], periodic[i]});
    for (uint32_t i = 0; i < record->sources; i++)
        if (MIN(sources[i], record->rank) >= 0 && MAX(sources[i], record->rank) < size)
            ARRAY_PUSH(communicator->links, (struct link){sources[i], record->rank});
}

static void add_label(struct run *run, struct communicator *communicator, const char *label)
{
    if (communicator && label && (!communicator->label || strcmp(communicator->label, label) != 0))
        communicator->label = run_text(run, label);
}

static void add_group(struct stored_run *stored, struct stored_process *process,
                      struct trace_ids *ids, const struct store_group *record)
{
    struct run *run = stored->run;
    if (record->size < 0 || record->size > MOST_RANKS)
        return;
    struct mpi_identity identity = {
        run->processes.items[process->index].job, OF_GROUP, .colour = record->size,
        .sides[0] =
            hash_bytes(HASH_SEED, record->ranges, record->range_count * sizeof *record->ranges)};
    struct group *group = MAP_ITEM(&stored->communicator_index, run->groups, &identity,
                                   sizeof identity, (struct group){record->size});
    if (!group->parts.count)
        add_ranges(group, record->ranges, record->range_count);
    *id_map_put(&ids->groups, record->id) = (uint32_t)(group - run->groups.items);
}

static void add_window(struct stored_run *stored, struct stored_process *process,
                       struct trace_ids *ids, const struct store_window *record, struct map *local)
{
    struct run *run = stored->run;
    struct mpi_identity identity = {.origin = OF_WINDOW,
                                    .parent = index_of(&ids->communicators, record->communicator)};
    if (identity.parent == MAP_ABSENT)
        return;
    /* A communicator's members make its windows in the same order. */
    identity.index = ++*map_put(local, &identity, sizeof identity);
    uint32_t constructor = stored_look_up(&process->regions, record->constructor);
    struct window *window = MAP_ITEM(
        &stored->communicator_index, run->windows, &identity, sizeof identity,
        (struct window){identity.parent,
                        constructor == MAP_ABSENT ? NULL : run->regions.items[constructor].name});
    *id_map_put(&ids->windows, record->id) = (uint32_t)(window - run->windows.items);
}

bool stored_is_mpi_record(uint32_t type)
{
    return type == STORE_COMMUNICATOR || (type >= STORE_TOPOLOGY && type <= STORE_WINDOW);
}

void stored_add_mpi_records(struct stored_run *stored, struct stored_process *process,
                            struct trace_ids *ids, const struct store_record *records, size_t count)
{
    struct run *run = stored->run;
    AUTO_MAP local = {0};
    CLEANUP(trace_ids_free) struct trace_ids unkept = {0};
    if (!ids)
        ids = &unkept;
    for (const struct store_record *record = records; count && record < records + count; record++) {
        const struct store_topology *topology = record->data;
        const struct store_label *label = record->data;
        if (record->type == STORE_COMMUNICATOR)
            add_communicator(stored, process, ids, record->data, &local);
        else if (record->type == STORE_TOPOLOGY)
            add_topology(find_communicator(run, ids, topology->communicator), topology);
        else if (record->type == STORE_LABEL)
            add_label(run, find_communicator(run, ids, label->communicator), label->text);
        else if (record->type == STORE_GROUP)
            add_group(stored, process, ids, record->data);
        else
            add_window(stored, process, ids, record->data, &local);
    }
}

void communicators_pack(const struct stored_run *part, struct parcel *out)
{
    WIRE_PUT_ARRAY(out, part->identities);
    for (size_t i = 1; i < part->run->communicators.count; i++) {
        const struct communicator *communicator = &part->run->communicators.items[i];
        WIRE_PUT(out, *communicator);
        wire_put_text(out, communicator->name);
        wire_put_text(out, communicator->label);
        WIRE_PUT_ARRAY(out, communicator->sides[0].parts);
        WIRE_PUT_ARRAY(out, communicator->sides[1].parts);
        WIRE_PUT_ARRAY(out, communicator->dimensions);
    }
}

static struct communicator take_communicator(struct wire *in)
{
    struct communicator communicator = WIRE_TAKE(in, struct communicator);
    communicator.name = wire_take_text(in);
    communicator.label = wire_take_text(in);
    WIRE_TAKE_ARRAY(in, communicator.sides[0].parts);
    WIRE_TAKE_ARRAY(in, communicator.sides[1].parts);
    WIRE_TAKE_ARRAY(in, communicator.dimensions);
    return communicator;
}

/* Links, windows and groups serve only events, and are left behind. */
uint32_t *communicators_merge(struct stored_run *stored, struct wire *in)
{
    struct run *run = stored->run;
    ARRAY(struct mpi_identity) identities;
    WIRE_TAKE_ARRAY(in, identities);
    uint32_t *indices = allocate(identities.count + 1, sizeof *indices);
    for (size_t i = 0; i < identities.count; i++) {
        struct communicator seen = take_communicator(in);
        struct mpi_identity *identity = &identities.items[i];
        identity->parent = indices[identity->parent];
        size_t count = run->communicators.count;
        struct communicator *known =
            MAP_ITEM(&stored->communicator_index, run->communicators, identity, sizeof *identity,
                     (struct communicator){run_text(run, seen.name),
                                           seen.job,
                                           indices[seen.parent],
                                           {{seen.sides[0].size}, {seen.sides[1].size}},
                                           .is_shmem = seen.is_shmem});
        indices[i + 1] = (uint32_t)(known - run->communicators.items);
        bool adds = members_add_themselves(identity->origin);
        known->ambiguous |= seen.ambiguous || (adds && known->sides[0].size != seen.sides[0].size);
        for (int side = 0; side < 2 && (adds || run->communicators.count > count); side++)
            ARRAY_EACH (part, seen.sides[side].parts)
                ARRAY_PUSH(known->sides[side].parts, *part);
        if (!known->dimensions.count)
            ARRAY_EACH (dimension, seen.dimensions)
                ARRAY_PUSH(known->dimensions, *dimension);
        add_label(run, known, seen.label);
    }
    return indices;
}

static int by_receiver(const void *left, const void *right)
{
    const struct link *a = left, *b = right;
    return a->to != b->to ? COMPARE(a->to, b->to) : COMPARE(a->from, b->from);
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
        ARRAY_SORT(communicator->links, by_receiver);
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

void group_add_member(struct group *group, int position, int rank)
{
    struct members *last = group->parts.count ? &group->parts.items[group->parts.count - 1] : NULL;
    if (last && last->position + last->range.count == position) {
        if (last->range.count == 1)
            last->range.stride = rank - last->range.first;
        if (rank == last->range.first + (int64_t)last->range.count * last->range.stride) {
            last->range.count++;
            return;
        }
    }
    ARRAY_PUSH(group->parts, (struct members){position, {rank, 1, 1}});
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
    ARRAY_EACH (part, group->parts) {
        int64_t apart = (int64_t)rank - part->range.first, stride = part->range.stride;
        if (!apart || (stride && apart % stride == 0 && apart / stride > 0 &&
                       apart / stride < part->range.count))
            return true;
    }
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
