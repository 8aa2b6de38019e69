/* Polls that come thick and fast are all counted, but only some are timed. Each timed one stands
 * for those before it, whose time moves from the caller to the poll. */
#include "adapters/mpi/intercept.h"
#include "adapters/mpi/requests.h"
#include "runtime/calls.h"
#include "runtime/slices.h"

#include <string.h>

enum {
    SITES = 8,
    MOST_REQUESTS = 8,
    TIMED_FIRST = 64, /* fruitless polls at a site before any is skipped */
    MOST_SKIPPED = 255,
    READS_BETWEEN = 1024, /* a timed poll should come once in the time of so many clock reads */
};

/* One place from which a thread polls. */
struct site {
    uint64_t key;
    const uintptr_t *slot;
    const struct rt_thread *thread;
    uint32_t scope;
    uint32_t to_skip, skipped, timed;
    struct store_node *node;
    const struct rt_path *path; /* or null, without call paths */
    uint64_t last_timed;
};

static THREAD_LOCAL struct site sites[SITES];

ALWAYS_INLINE bool found_something(const struct mpi_function *function, const mpi_word *args)
{
    if (function->family != MPI_FAMILY_COMPLETE)
        return *(const int *)args[function->detail];
    return *(const int *)args[function->detail == MPI_COMPLETES_SOME ? 2 : function->arity - 2];
}

static void move_time(struct rt_thread *thread, struct store_node *to, uint64_t ticks)
{
    struct store_node *from = rt_frame_node(rt_top(thread->location));
    ticks = MIN(ticks, (uint64_t)MAX(from->sum, 0));
    from->sum -= (int64_t)ticks;
    COMPILER_BARRIER();
    to->sum += (int64_t)ticks;
    rt_slices_recount_as_mpi(thread, ticks);
}

/* After a timed poll that lasted `ticks`: makes up for the skipped ones, and plans the next. */
static void review(struct rt_thread *thread, struct site *site, uint64_t ticks)
{
    uint64_t now = thread->location->last, read_ticks = rt_process.record->read_cost / 256 + 1;
    uint64_t interval = (now - site->last_timed) / (site->skipped + 1) + 1;
    if (site->skipped)
        move_time(thread, site->node,
                  site->skipped * MIN(ticks - MIN(ticks, read_ticks), interval));
    thread->location->untimed += site->skipped;
    site->last_timed = now;
    site->skipped = site->to_skip = 0;
    if (++site->timed < TIMED_FIRST)
        return;
    /* Varied, so as not to fall into step with a library that does more in every n-th poll. */
    uint64_t most = MIN(READS_BETWEEN * read_ticks / interval, MOST_SKIPPED);
    site->to_skip = (uint32_t)(most - arch_hash(site->timed, now) % (most / 2 + 1));
}

static THREAD_LOCAL struct {
    uintptr_t address;
    uint64_t ticks;
} timing;

/* Stands in for the library, so that the time is the library's alone and not the wrapper's. */
static int call_timed(mpi_word a, mpi_word b, mpi_word c, mpi_word d, mpi_word e, mpi_word f)
{
    uint64_t start = clock_counter();
    int result = mpi_invoke(timing.address, 6, (mpi_word[]){a, b, c, d, e, f});
    timing.ticks = clock_counter() - start;
    return result;
}

__attribute__((noinline)) static int poll_timed(const struct mpi_function *function, mpi_word *args,
                                                const uintptr_t *slot, struct mpi_target *target,
                                                const char *symbol)
{
    if (!rt_self->gate || !target->address || target->unloads != mpi.unloads ||
        mpi_is_nested(slot) || !mpi.measured || mpi.many_threads)
        return mpi_intercept(function, args, slot, target, symbol);
    timing.address = target->address;
    int result = mpi_intercept(function, args, slot,
                               &(struct mpi_target){(uintptr_t)call_timed, mpi.unloads}, symbol);
    struct rt_thread *thread = result ? NULL : rt_claim_attached((int64_t)slot);
    if (!thread)
        return result;
    if (thread->polls_stale)
        memset(sites, 0, sizeof sites);
    thread->polls_stale = false;
    uint64_t key = STORE_KEY(function->region, *slot);
    const struct store_frame *top = rt_top(thread->location);
    struct site *site = &sites[arch_hash(0, key) % SITES];
    struct store_node *node = rt_find_call(thread, top, key, (int64_t)slot);
    if (site->node != node || site->slot != slot || site->thread != thread)
        *site = (struct site){
            key,
            slot,
            thread,
            top->id.scope,
            .node = node,
            .path = thread->paths ? rt_find_path(thread->paths, top->id.scope, key, (int64_t)slot)
                                  : NULL};
    if (node && !found_something(function, args))
        review(thread, site, timing.ticks);
    rt_release(thread);
    return result;
}

/* The library overwrites the handles of the requests that it completes, and the program may want no
 * statuses, so an untimed test keeps both in case it finds something. */
struct kept {
    mpi_word handles[MOST_REQUESTS];
    mpi_word statuses[MOST_REQUESTS * MPI_LARGEST_STATUS / sizeof(mpi_word)];
};

ALWAYS_INLINE bool keep_requests(const struct mpi_function *function, mpi_word *args,
                                 struct kept *kept)
{
    bool single = function->detail == MPI_COMPLETES_ONE;
    unsigned count = single ? 1 : (unsigned)args[0];
    if (count > MOST_REQUESTS || !args[!single])
        return false;
    if (mpi.abi.handle_size == sizeof(mpi_word))
        for (unsigned i = 0; i < count; i++)
            kept->handles[i] = ((const volatile mpi_word *)args[!single])[i];
    else
        for (unsigned i = 0; i < count; i++)
            ((uint32_t *)kept->handles)[i] = ((const volatile uint32_t *)args[!single])[i];
    if (args[function->arity - 1] == mpi.abi.status_ignore)
        args[function->arity - 1] = (mpi_word)kept->statuses;
    return true;
}

/* A poll that finishes a large transfer may take long, so all are timed while one is pending. */
ALWAYS_INLINE bool may_skip(const struct rt_thread *thread, const struct site *site, uint64_t key,
                            const uintptr_t *slot)
{
    struct store_location *location;
    const struct store_frame *top = rt_peek(thread, &location);
    return top && site->to_skip && site->key == key && site->slot == slot &&
           site->thread == thread && site->scope == top->id.scope && !thread->polls_stale &&
           !mpi_large_requests && !mpi_outer.slot && (!site->path || rt_path_holds(site->path));
}

ALWAYS_INLINE int poll(const struct mpi_function *function, const struct mpi_function *shape,
                       mpi_word *args, const uintptr_t *slot, struct mpi_target *target,
                       const char *symbol)
{
    struct rt_thread *thread = rt_self;
    uint64_t key = STORE_KEY(function->region, *slot);
    struct site *site = &sites[arch_hash(0, key) % SITES];
    struct kept kept;
    uintptr_t address = target->address;
    if (UNLIKELY(!may_skip(thread, site, key, slot) || !address ||
                 (shape->family == MPI_FAMILY_COMPLETE && !keep_requests(shape, args, &kept))))
        return poll_timed(function, args, slot, target, symbol);
    thread->in_untimed_call = true;
    int result = mpi_invoke_outermost(address, 6, args, slot);
    thread->in_untimed_call = false;
    if (LIKELY(!result && !found_something(shape, args))) {
        site->to_skip--;
        site->skipped++;
        site->node->visits++;
        return 0;
    }
    if (shape->family == MPI_FAMILY_COMPLETE)
        args[shape->detail != MPI_COMPLETES_ONE] = (mpi_word)kept.handles;
    return mpi_record_afterwards(function, args, slot, result);
}

int mpi_intercept_poll(const struct mpi_function *function, mpi_word *args, const uintptr_t *slot,
                       struct mpi_target *target, const char *symbol)
{
    return poll(function, function, args, slot, target, symbol);
}

/* MPI_Test is the commonest, so its wrappers are written out with everything known. */
#define TEST_WRAPPER(symbol)                                                                     \
    EXPORT int symbol(mpi_word request, mpi_word flag, mpi_word status)                          \
    {                                                                                            \
        static const struct mpi_function shape = {0, 3, MPI_FAMILY_COMPLETE, MPI_COMPLETES_ONE}; \
        static struct mpi_target target;                                                         \
        mpi_word args[6] = {request, flag, status};                                              \
        return poll(mpi_test_function, &shape, args, (const uintptr_t *)ARCH_RETURN_SLOT(),      \
                    &target, #symbol);                                                           \
    }
TEST_WRAPPER(MPI_Test)
TEST_WRAPPER(PMPI_Test)
