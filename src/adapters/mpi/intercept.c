/* The path of every MPI call: enter, family hooks, the real function, leave. */
#include "adapters/mpi/intercept.h"

#include "adapters/mpi/messages.h"
#include "runtime/calls.h"
#include "runtime/slices.h"

#include <string.h>

/* Switches, and not a table of pointers, so that a known family's hooks are inlined early enough
 * for the call to stay in registers. */
ALWAYS_INLINE void run_before(enum mpi_family family, struct mpi_call *call)
{
#define BEFORE(name, before, after) \
    case MPI_FAMILY_##name:         \
        before(call);               \
        return;
    switch (family) {
        MPI_FAMILIES(BEFORE) // NOLINT(bugprone-branch-clone)
    }
}

ALWAYS_INLINE void run_after(enum mpi_family family, struct mpi_call *call)
{
#define AFTER(name, before, after) \
    case MPI_FAMILY_##name:        \
        after(call);               \
        return;
    switch (family) {
        MPI_FAMILIES(AFTER) // NOLINT(bugprone-branch-clone)
    }
}

int mpi_unwinding(int version, int actions)
{
    enum { CLEANUP_PHASE = 2, CONTINUE_UNWIND = 8 };
    (void)version;
    if (actions & CLEANUP_PHASE && rt_library_call.slot) {
        rt_unwind((int64_t)rt_library_call.slot);
        rt_library_call.slot = NULL;
    }
    return CONTINUE_UNWIND;
}

/* Serial programs test weak MPI symbols, find ours, and ask whether MPI is running. */
COLD static int without_library(const struct mpi_function *function, mpi_word first_argument)
{
    enum { ERROR_OTHER = 16 };
    static bool warned;
    if (!strcmp(function->name, "MPI_Initialized") || !strcmp(function->name, "MPI_Finalized")) {
        *(int *)first_argument = 0;
        return 0;
    }
    if (!__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        rt_warn("the program called a function that no loaded library defines: ", function->name);
    return ERROR_OTHER;
}

COLD static uintptr_t find_target(struct mpi_target *target, const char *symbol)
{
    uintptr_t address = mpi_find_target(symbol);
    target->unloads = mpi.unloads;
    PUBLISH(target->address, address);
    return address;
}

COLD static bool enter_slowly(const struct mpi_function *function, uint64_t key, int64_t slot)
{
    unsigned flags = (function->options & SETUP ? STORE_REGION_SETUP : 0) |
                     (function->options & HELPER ? STORE_REGION_HELPER : 0) |
                     (function->options & POLL ? STORE_REGION_POLL : 0);
    if (!rt_define_region(function->region, STORE_KIND_MPI, flags, function->name))
        return rt_enter(STORE_KEY(STORE_TAG_REGION, STORE_REGION_LOST), slot);
    return rt_enter_call(key, slot);
}

/* Null if the call's frame is gone, as it is in a child forked meanwhile. */
COLD static struct rt_thread *reclaim_slowly(int64_t slot, uint64_t *now)
{
    struct rt_thread *thread = rt_claim_attached(slot);
    if (!thread)
        return NULL;
    rt_heal(thread, slot - 8);
    *now = rt_now();
    if (rt_frame_slot(rt_top(thread->location)) == slot)
        return thread;
    rt_release(thread);
    return NULL;
}

/* What the end of a call needs, looked up at its start: a reply waits for the end of a receive,
 * while its start is spent waiting anyway. */
struct prepared {
    struct store_location *location;
    const struct store_frame *frame;
    struct store_node *cell; /* of the last message, if that came to this node too */
};

ALWAYS_INLINE struct prepared prepare(const struct mpi_call *call, bool receives)
{
    if (!call->thread)
        return (struct prepared){0};
    struct store_location *location = call->thread->location;
    struct store_node *cell = receives ? call->thread->last_received : NULL;
    return (struct prepared){location, rt_top(location),
                             cell && cell->parent == rt_top(location)->id.scope ? cell : NULL};
}

ALWAYS_INLINE uint64_t received_key(const struct mpi_call *call)
{
    return STORE_CELL_KEY(STORE_BYTES_RECEIVED,
                          store_bucket((uint64_t)mpi_status_bytes(*mpi_last_argument(call))));
}

ALWAYS_INLINE struct rt_thread *reclaim(struct mpi_call *call, struct prepared prepared,
                                        uint64_t *now)
{
    /* A user-level thread may have moved to another system thread meanwhile. */
    if (LIKELY(call->thread == rt_self && call->thread->gate == prepared.location &&
               !prepared.location->busy && prepared.frame->stack_pointer == call->slot) &&
        LIKELY(rt_begin_update(prepared.location, prepared.frame, call->slot,
                               *now = clock_counter()))) {
        if (prepared.cell && !call->result && prepared.cell->key == received_key(call))
            call->cell = prepared.cell;
        return call->thread;
    }
    uint64_t later = 0; /* apart, so that `now` can stay in a register */
    struct rt_thread *thread = reclaim_slowly(call->slot, &later);
    *now = later;
    return thread;
}

COLD static void leave_setup(struct rt_thread *thread)
{
    struct store_frame *frame = rt_top(thread->location);
    uint64_t now = rt_now();
    rt_close_frame(thread->location, frame, now);
    rt_slices_add(thread, frame->entered, RT_COMPUTING);
    rt_slices_add(thread, now, RT_LEFT_OUT);
}

ALWAYS_INLINE void leave(const struct mpi_call *call, uint64_t now)
{
    struct rt_thread *thread = call->thread;
    struct store_location *location = thread->location;
    if (UNLIKELY(mpi_has(call, SETUP))) {
        leave_setup(thread);
    } else {
        struct store_frame *frame = rt_top(location);
        uint64_t entered = frame->entered;
        rt_close_frame(location, frame, now);
        rt_slices_add_mpi(thread, entered, now);
    }
    location->blocking[0].kind = location->blocking[1].kind = STORE_OP_NONE;
    location->request_count = 0;
    if (LIKELY(thread->gate))
        PUBLISH(location->busy, 0);
    else
        rt_release(thread);
}

/* `shape` is the function, or a constant like it. With no `address`, the call has been made already
 * and returned `result`. */
ALWAYS_INLINE int record(const struct mpi_function *function, mpi_word *args, const uintptr_t *slot,
                         uintptr_t address, int result, const struct mpi_function *shape)
{
    enum mpi_family family = shape->family;
    mpi_word status[MPI_LARGEST_STATUS / sizeof(mpi_word)];
    struct mpi_call call;
    call.status = status;
    call.function = function;
    call.options = shape->options;
    call.arity = shape->arity;
    call.args = args;
    call.slot = (int64_t)slot;
    call.completion = NULL;
    call.cell = NULL;
    uint64_t key = STORE_KEY(function->region, *slot), now = 0;
    bool recorded =
        LIKELY(rt_try_enter_call(key, call.slot)) || enter_slowly(function, key, call.slot);
    call.thread = recorded ? rt_self : NULL;
    run_before(family, &call);
    bool receives = family == MPI_FAMILY_RECEIVE && mpi_is_blocking(&call);
    struct prepared prepared = prepare(&call, receives);

    call.result = address ? mpi_invoke_outermost(address, shape->arity, args, slot) : result;

    call.thread = recorded ? reclaim(&call, prepared, &now) : NULL;
    /* A completion gives back its memory, and may have finished some requests, even if it failed.
     */
    if (LIKELY(!call.result) || call.completion) {
        /* What a hook asks of the library may come back through our symbols. */
        if (!receives)
            mpi_outermost_begins(slot);
        run_after(family, &call);
        if (receives && call.thread && !call.cell)
            call.thread->last_received = rt_find_node(
                call.thread, rt_top(call.thread->location)->id.scope, received_key(&call));
        rt_library_call.slot = NULL;
    }
    if (call.thread)
        leave(&call, now);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): no one reads `args` again */
    return call.result;
}

ALWAYS_INLINE int intercept(const struct mpi_function *function, mpi_word *args,
                            const uintptr_t *slot, struct mpi_target *target, const char *symbol,
                            const struct mpi_function *shape)
{
    uintptr_t address = OBSERVE(target->address);
    if (UNLIKELY(!address || target->unloads != mpi.unloads) &&
        !(address = find_target(target, symbol)))
        return without_library(function, args[0]);
    if (UNLIKELY(mpi_is_nested(slot) || !mpi.measured))
        return mpi_invoke(address, shape->arity, args);
    return record(function, args, slot, address, 0, shape);
}

int mpi_intercept(const struct mpi_function *function, mpi_word *args, const uintptr_t *slot,
                  struct mpi_target *target, const char *symbol)
{
    return intercept(function, args, slot, target, symbol, function);
}

/* A ping-pong pays for every instruction of these two. With their shapes known, the compiler
 * inlines the hooks, drops their other cases and keeps the call in registers. */
#define WRITTEN_OUT(symbol, function, family, arity)                                              \
    EXPORT __attribute__((flatten)) int symbol(WORDS_##arity(mpi_word))                           \
    {                                                                                             \
        static const struct mpi_function shape = {0, arity, family};                              \
        static struct mpi_target target;                                                          \
        mpi_word args[] = {WORDS_##arity()};                                                      \
        return intercept(function, args, (const uintptr_t *)ARCH_RETURN_SLOT(), &target, #symbol, \
                         &shape);                                                                 \
    }
WRITTEN_OUT(MPI_Send, mpi_send_function, MPI_FAMILY_SEND, 6)
WRITTEN_OUT(PMPI_Send, mpi_send_function, MPI_FAMILY_SEND, 6)
WRITTEN_OUT(MPI_Recv, mpi_receive_function, MPI_FAMILY_RECEIVE, 7)
WRITTEN_OUT(PMPI_Recv, mpi_receive_function, MPI_FAMILY_RECEIVE, 7)

int mpi_record_afterwards(const struct mpi_function *function, mpi_word *args,
                          const uintptr_t *slot, int result)
{
    return record(function, args, slot, 0, result, function);
}
