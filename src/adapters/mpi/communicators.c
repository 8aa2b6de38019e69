#include "adapters/mpi/communicators.h"

#include "adapters/mpi/handles.h"
#include "adapters/mpi/requests.h"
#include "base/syscall.h"

#include <string.h>

struct entry {
    mpi_word handle;
    uint32_t id;          /* 0: freed, or not defined yet */
    uint32_t constructed; /* collective constructors called on it */
};

static struct mpi_table entries;
static uint32_t newest_id;
static bool has_world;
static mpi_word world_session;

bool mpi_world_group(mpi_word *group)
{
    *group = 0;
    if (has_world)
        return !mpi.Comm_group(mpi.abi.world, group);
    return world_session && mpi.Group_from_session_pset &&
           !mpi.Group_from_session_pset(world_session, "mpi://WORLD", group);
}

void mpi_communicators_use_session(mpi_word session)
{
    world_session = session;
}

void mpi_communicators_drop_session(mpi_word session)
{
    if (world_session == session)
        world_session = 0;
}

/* Appends the world ranks of a group's members as strided ranges, and frees the group. */
static uint32_t list_members(mpi_word group, int size, struct store_range *ranges)
{
    enum { BATCH = 128 };
    mpi_word world;
    uint32_t count = 0;
    bool known = mpi_world_group(&world);
    for (int start = 0; known && start < size; start += BATCH) {
        int ranks[BATCH], translated[BATCH], batch = MIN(BATCH, size - start);
        for (int i = 0; i < batch; i++)
            ranks[i] = start + i;
        mpi.Group_translate_ranks(group, batch, ranks, world, translated);
        for (int i = 0; i < batch; i++) {
            int rank = MAX(translated[i], -1);
            struct store_range *last = count ? &ranges[count - 1] : NULL;
            if (last && last->count == 1)
                last->stride = rank - last->first;
            if (last && rank == last->first + last->count * last->stride)
                last->count++;
            else
                ranges[count++] = (struct store_range){rank, 1, 0};
        }
    }
    if (known)
        mpi.Group_free(&world);
    mpi.Group_free(&group);
    return count;
}

static void append(const struct store_communicator *fixed, const struct store_range *ranges)
{
    size_t ranges_size = (fixed->local_ranges + fixed->remote_ranges) * sizeof *ranges;
    uint64_t mask = rt_lock();
    struct store_communicator *record =
        store_begin(&rt_process.stream, STORE_COMMUNICATOR, sizeof *record + ranges_size);
    if (record) {
        uint32_t head = record->head;
        *record = *fixed;
        record->head = head;
        if (ranges)
            memcpy(record->ranges, ranges, ranges_size);
        store_commit(&rt_process.stream, record);
    } else {
        rt_process_lost(rt_process.stream.error);
    }
    rt_unlock(mask);
}

/* `like` has the same members as the new communicator, which may not be usable yet. */
static uint32_t define(struct store_communicator record, mpi_word like)
{
    struct entry *entry = mpi_make_entry(&entries, record.handle);
    if (!entry || !rt_process_attach())
        return 0;
    int inter = 0;
    mpi.Comm_rank(like, &record.rank);
    mpi.Comm_size(like, &record.size);
    mpi.Comm_test_inter(like, &inter);
    if (inter) {
        mpi.Comm_remote_size(like, &record.remote_size);
        record.origin = STORE_COMM_LISTED;
    }
    size_t room = (size_t)(record.size + record.remote_size) * sizeof(struct store_range);
    bool listed = record.origin == STORE_COMM_LISTED || record.origin == STORE_COMM_FOREIGN;
    struct store_range *ranges = listed ? sys_pages(room) : NULL;
    mpi_word local = 0, remote = 0;
    if (ranges && !mpi.Comm_group(like, &local))
        record.local_ranges = list_members(local, record.size, ranges);
    if (ranges && inter && !mpi.Comm_remote_group(like, &remote))
        record.remote_ranges =
            list_members(remote, record.remote_size, ranges + record.local_ranges);
    record.id = entry->id = ATOMIC_ADD(newest_id, 1) + 1;
    append(&record, ranges);
    if (ranges)
        SYS(munmap, ranges, room);
    return record.id;
}

void mpi_communicators_start(void)
{
    has_world = true;
    define((struct store_communicator){.handle = mpi.abi.world, .origin = STORE_COMM_WORLD},
           mpi.abi.world);
    define((struct store_communicator){.handle = mpi.abi.self, .origin = STORE_COMM_SELF},
           mpi.abi.self);
}

static bool is_collective_over_first_argument(const struct mpi_call *call)
{
    return call->function->detail <= MPI_MAKES_BRIDGE;
}

/* The index is taken at the call: every member calls in the same order, but may return in another.
 */
void mpi_before_construct(struct mpi_call *call)
{
    call->index = 0;
    if (!is_collective_over_first_argument(call))
        return;
    mpi_publish(call, 0, mpi_operation(STORE_OP_COLLECTIVE, (mpi_word)-1, 0, call->args[0]));
    struct entry *parent = mpi_make_entry(&entries, mpi_handle(call->args[0]));
    if (parent)
        call->index = ATOMIC_ADD(parent->constructed, 1);
}

static uint32_t id_of(mpi_word comm)
{
    const struct entry *entry = mpi_find_entry(&entries, comm);
    return entry && entry->id
               ? entry->id
               : define((struct store_communicator){.handle = comm, .origin = STORE_COMM_FOREIGN},
                        comm);
}

/* The rank in `parent` of the new communicator's first member, which tells it from its siblings. */
static int leader(mpi_word comm, mpi_word parent)
{
    mpi_word group = 0, parent_group = 0;
    int first = 0, rank = 0;
    mpi.Comm_group(comm, &group);
    mpi.Comm_group(parent, &parent_group);
    mpi.Group_translate_ranks(group, 1, &first, parent_group, &rank);
    mpi.Group_free(&group);
    mpi.Group_free(&parent_group);
    return rank;
}

static bool is_inter(mpi_word comm)
{
    int inter = 0;
    mpi.Comm_test_inter(comm, &inter);
    return inter;
}

static void describe_origin(const struct mpi_call *call, struct store_communicator *record)
{
    const mpi_word *args = call->args;
    unsigned kind = call->function->detail;
    if (kind <= MPI_MAKES_GROUP)
        record->parent = id_of(mpi_handle(args[0]));
    record->origin =
        kind <= MPI_MAKES_SUBSET && !is_inter(args[0]) ? STORE_COMM_DERIVED : STORE_COMM_LISTED;
    if (kind == MPI_MAKES_SPLIT) {
        record->colour = (int)args[1];
        record->key = (int)args[2];
    } else if (kind == MPI_MAKES_SUBSET && record->origin == STORE_COMM_DERIVED) {
        record->colour = leader(record->handle, args[0]);
    } else if (kind == MPI_MAKES_GROUP || kind == MPI_MAKES_BRIDGE) {
        record->tag = (int)mpi_last_argument(call)[-1];
    } else if (kind == MPI_MAKES_NAMED) {
        const char *name = (const char *)mpi_last_argument(call)[-3];
        record->tag = (int32_t)(hash_bytes(HASH_SEED, name, name ? strlen(name) : 0) >> 33);
    }
}

void mpi_after_construct(struct mpi_call *call)
{
    unsigned kind = call->function->detail;
    bool one_more_argument = mpi_has(call, IMMEDIATE) || kind == MPI_MAKES_SPAWN;
    mpi_word comm = mpi_handle_at(mpi_last_argument(call)[-(int)one_more_argument], 0);
    if (mpi_has(call, IMMEDIATE))
        mpi_track(call,
                  &(struct mpi_request){.operation = mpi_operation(
                                            STORE_OP_COLLECTIVE, (mpi_word)-1, 0, call->args[0])});
    struct entry *entry = comm == mpi.abi.comm_null ? NULL : mpi_make_entry(&entries, comm);
    /* MPI_Comm_get_parent returns the same communicator every time. */
    if (!entry || (entry->id && call->function->arity == 1))
        return;
    entry->constructed = 0;
    struct store_communicator record = {
        .handle = comm, .constructor = call->function->region, .index = call->index};
    describe_origin(call, &record);
    define(record, kind == MPI_MAKES_COPY ? call->args[0] : comm);
}

void mpi_before_comm_free(struct mpi_call *call)
{
    mpi_word comm = call->args[0] ? mpi_handle_at(call->args[0], 0) : 0;
    struct entry *entry =
        comm != mpi.abi.world && comm != mpi.abi.self ? mpi_find_entry(&entries, comm) : NULL;
    if (entry)
        entry->id = entry->constructed = 0;
}
