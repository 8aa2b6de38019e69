#include "adapters/mpi/groups.h"

#include "adapters/mpi/events.h"
#include "adapters/mpi/handles.h"
#include "base/syscall.h"

/* Under a group's handle, and under a hash of its members, since many programs make the same group
 * again for each epoch. */
struct entry {
    mpi_word key;
    uint32_t id; /* 0: none */
};

static struct mpi_table by_handle, by_members;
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

void mpi_groups_use_world(void)
{
    has_world = true;
}

void mpi_groups_use_session(mpi_word session)
{
    world_session = session;
}

void mpi_groups_drop_session(mpi_word session)
{
    if (world_session == session)
        world_session = 0;
}

enum { BATCH = 64 };

struct listing {
    mpi_word group, world;
    struct store_range *ranges;
    uint32_t count;
    int listed; /* members */
};

static void add_member(struct listing *listing, int rank)
{
    struct store_range *last = &listing->ranges[listing->count ? listing->count - 1 : 0];
    if (listing->count && last->count == 1)
        last->stride = rank - last->first;
    if (listing->count && rank == last->first + (int64_t)last->count * last->stride)
        last->count++;
    else
        listing->ranges[listing->count++] = (struct store_range){rank, 1, 0};
    listing->listed++;
}

/* The places in `to` of the next members. */
static void translate(const struct listing *listing, int count, mpi_word to, int *places)
{
    int positions[BATCH];
    for (int i = 0; i < count; i++)
        positions[i] = listing->listed + i;
    mpi.Group_translate_ranks(listing->group, count, positions, to, places);
}

static void look_up_members(struct listing *listing, int count)
{
    int ranks[BATCH];
    translate(listing, count, listing->world, ranks);
    for (int i = 0; i < count; i++)
        add_member(listing, MAX(ranks[i], -1));
}

/* Adds the next members as far as they are the guessed ones. True if all of those are. */
static bool confirm_members(struct listing *listing, struct store_range guess, int world_size)
{
    int ranks[BATCH], places[BATCH], count = 0;
    for (int64_t rank = guess.first; count < guess.count && rank >= 0 && rank < world_size;
         rank += guess.stride)
        ranks[count++] = (int)rank;
    mpi_word guessed = 0;
    if (!count || mpi.Group_incl(listing->world, count, ranks, &guessed))
        return false;
    translate(listing, count, guessed, places);
    mpi.Group_free(&guessed);
    int right = 0;
    while (right < count && places[right] == right)
        add_member(listing, ranks[right++]);
    return right == guess.count;
}

/* Open MPI searches the world from its start for each member, which takes the square of a large
 * job. Members are mostly evenly spaced, though, and a guess is checked within a small group. */
static void guess_members(struct listing *listing, int size)
{
    int world_size = 0, own_rank = 0, own_position = 0;
    mpi.Group_size(listing->world, &world_size);
    mpi.Group_rank(listing->world, &own_rank);
    mpi.Group_rank(listing->group, &own_position);
    struct store_range guess = {own_rank - own_position, 1, 1};
    while (listing->listed < size) {
        guess.count = MIN(guess.count, size - listing->listed);
        bool is_right = confirm_members(listing, guess, world_size);
        if (!is_right)
            look_up_members(listing, 1);
        const struct store_range *last = &listing->ranges[listing->count - 1];
        int stride = last->stride ? last->stride : 1;
        guess = (struct store_range){last->first + last->count * stride,
                                     is_right ? MIN(2 * guess.count, BATCH) : 1, stride};
    }
}

uint32_t mpi_list_members(mpi_word group, int size, struct store_range *ranges)
{
    struct listing listing = {group, .ranges = ranges};
    if (!mpi_world_group(&listing.world))
        return 0;
    if (mpi.abi.kind == MPI_ABI_OPEN_MPI)
        guess_members(&listing, size);
    while (listing.listed < size)
        look_up_members(&listing, MIN(BATCH, size - listing.listed));
    mpi.Group_free(&listing.world);
    return listing.count;
}

static uint32_t define(mpi_word group)
{
    struct store_group record = {0};
    mpi.Group_size(group, &record.size);
    size_t room = (size_t)(record.size + 1) * sizeof(struct store_range);
    struct store_range *ranges = sys_pages(room);
    if (!ranges)
        return 0;
    record.range_count = mpi_list_members(group, record.size, ranges);
    size_t size = record.range_count * sizeof *ranges;
    struct entry *entry = mpi_make_entry(&by_members, hash_bytes(HASH_SEED, ranges, size));
    if (entry && !(record.id = OBSERVE(entry->id))) {
        record.id = ATOMIC_ADD(newest_id, 1) + 1;
        mpi_define(STORE_GROUP, &record, sizeof record, ranges, size);
        PUBLISH(entry->id, record.id);
    }
    SYS(munmap, ranges, room);
    return record.id;
}

uint32_t mpi_group_id(mpi_word group)
{
    struct entry *entry = mpi_make_entry(&by_handle, mpi_handle(group));
    if (entry && !entry->id)
        entry->id = define(group);
    return entry ? entry->id : 0;
}

void mpi_before_group_free(struct mpi_call *call)
{
    struct entry *entry =
        call->args[0] ? mpi_find_entry(&by_handle, mpi_handle_at(call->args[0], 0)) : NULL;
    if (entry)
        entry->id = 0;
}
