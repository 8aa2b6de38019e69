/* The path of every MPI call: enter, family hooks, the real function, leave. */
#include "adapters/mpi/intercept.h"

#include "adapters/mpi/messages.h"
#include "runtime/calls.h"
#include "runtime/slices.h"

#include <string.h>

#define FAMILY_HOOKS(name, before, after) {before, after},
static const struct {
    mpi_hook *before, *after;
} families[] = {MPI_FAMILIES(FAMILY_HOOKS)};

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
COLD static int without_library(const struct mpi_function *function, const mpi_word *args)
{
    enum { ERROR_OTHER = 16 };
    static bool warned;
    if (!strcmp(function->name, "MPI_Initialized") || !strcmp(function->name, "MPI_Finalized")) {
        *(int *)args[0] = 0;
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

ALWAYS_INLINE struct rt_thread *reclaim(int64_t slot, uint64_t *now)
{
    struct rt_thread *thread = rt_self;
    struct store_location *location;
    const struct store_frame *top = rt_peek(thread, &location);
    if (LIKELY(top && top->stack_pointer == slot) &&
        LIKELY(rt_begin_update(location, top, slot, *now = clock_counter())))
        return thread;
    return reclaim_slowly(slot, now);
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

/* With no `address`, the call has been made already and returned `result`. */
ALWAYS_INLINE int record(const struct mpi_function *function, mpi_word *args, const uintptr_t *slot,
                         uintptr_t address, int result, enum mpi_family family)
{
    struct mpi_call call;
    call.function = function;
    call.options = function->options;
    call.arity = function->arity;
    call.args = args;
    call.slot = (int64_t)slot;
    call.completion = NULL;
    uint64_t key = STORE_KEY(function->region, *slot), now = 0;
    bool recorded =
        LIKELY(rt_try_enter_call(key, call.slot)) || enter_slowly(function, key, call.slot);
    call.thread = recorded ? rt_self : NULL;
    if (families[family].before)
        families[family].before(&call);

    call.result = address ? mpi_invoke_outermost(address, function->arity, args, slot) : result;

    call.thread = recorded ? reclaim(call.slot, &now) : NULL;
    /* A completion gives back its memory, and may have finished some requests, even if it failed.
     */
    if (LIKELY(!call.result) || call.completion) {
        /* What the hook asks of the library may come back through our symbols. */
        mpi_outermost_begins(slot);
        if (families[family].after)
            families[family].after(&call);
        else if (mpi_has(&call, IMMEDIATE))
            mpi_track_other(&call);
        rt_library_call.slot = NULL;
    }
    if (call.thread)
        leave(&call, now);
    return call.result;
}

ALWAYS_INLINE int intercept(const struct mpi_function *function, mpi_word *args,
                            const uintptr_t *slot, struct mpi_target *target, const char *symbol,
                            enum mpi_family family)
{
    uintptr_t address = OBSERVE(target->address);
    if (UNLIKELY(!address || target->unloads != mpi.unloads) &&
        !(address = find_target(target, symbol)))
        return without_library(function, args);
    if (UNLIKELY(mpi_is_nested(slot) || !mpi.measured))
        return mpi_invoke(address, function->arity, args);
    return record(function, args, slot, address, 0, family);
}

int mpi_intercept(const struct mpi_function *function, mpi_word *args, const uintptr_t *slot,
                  struct mpi_target *target, const char *symbol)
{
    return intercept(function, args, slot, target, symbol, function->family);
}

/* Knowing the family and the arguments, the compiler inlines the hooks and drops their other cases.
 */
#define SPECIALISE(route, family, argument_count)                                           \
    __attribute__((flatten)) int route(const struct mpi_function *function, mpi_word *args, \
                                       const uintptr_t *slot, struct mpi_target *target,    \
                                       const char *symbol)                                  \
    {                                                                                       \
        if (function->options || function->arity != (argument_count))                       \
            __builtin_unreachable();                                                        \
        return intercept(function, args, slot, target, symbol, family);                     \
    }
SPECIALISE(mpi_intercept_send, MPI_FAMILY_SEND, 6)
SPECIALISE(mpi_intercept_receive, MPI_FAMILY_RECEIVE, 7)

int mpi_record_afterwards(const struct mpi_function *function, mpi_word *args,
                          const uintptr_t *slot, int result)
{
    return record(function, args, slot, 0, result, function->family);
}
