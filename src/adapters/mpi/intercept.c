/* The path of every MPI call: enter, family hooks, the real function, leave. */
#include "adapters/mpi/call.h"
#include "adapters/mpi/requests.h"
#include "runtime/calls.h"
#include "runtime/definitions.h"
#include "runtime/slices.h"

#include <string.h>

#define FAMILY_HOOKS(name, before, after) {before, after},
static const struct {
    mpi_hook *before, *after;
} families[] = {MPI_FAMILIES(FAMILY_HOOKS)};

/* The thread's outermost MPI call. An error handler may leave it by throwing, so it counts only
 * while its return address is still in place. */
static THREAD_LOCAL struct {
    const uintptr_t *slot;
    uintptr_t return_address;
} outer;

ALWAYS_INLINE int invoke(uintptr_t target, unsigned arity, const mpi_word *a)
{
    /* Variadic, for MPI_Pcontrol; surplus arguments do no harm. */
    int (*function)(mpi_word, ...) = (int (*)(mpi_word, ...))target;
    switch (arity) {
    case 7:
        return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
    case 8:
        return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
    case 9:
        return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]);
    case 10:
    case 11:
    case 12:
    case 13:
        return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                        a[MIN(10, arity - 1)], a[MIN(11, arity - 1)], a[arity - 1]);
    default:
        return function(a[0], a[1], a[2], a[3], a[4], a[5]);
    }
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

COLD static bool enter_slowly(const struct mpi_function *function, uint64_t key, int64_t slot)
{
    unsigned flags = (function->options & SETUP ? STORE_REGION_SETUP : 0) |
                     (function->options & HELPER ? STORE_REGION_HELPER : 0);
    if (!rt_define_region(function->region, STORE_KIND_MPI, flags, function->name))
        key = STORE_KEY(STORE_TAG_REGION, STORE_REGION_LOST);
    return rt_enter_call(key, slot);
}

/* Null if the call's frame is gone, as it is in a child forked meanwhile. */
COLD static struct rt_thread *reclaim_slowly(int64_t slot)
{
    struct rt_thread *thread = rt_claim_attached(slot);
    if (!thread)
        return NULL;
    rt_heal(thread, slot - 8);
    if (rt_frame_slot(rt_top(thread->location)) == slot)
        return thread;
    rt_release(thread);
    return NULL;
}

ALWAYS_INLINE struct rt_thread *reclaim(int64_t slot)
{
    struct rt_thread *thread = rt_self;
    struct store_location *location = rt_pass_gate(thread, slot);
    if (LIKELY(location)) {
        if (LIKELY(rt_top(location)->stack_pointer == slot))
            return thread;
        PUBLISH(location->busy, 0);
    }
    return reclaim_slowly(slot);
}

ALWAYS_INLINE void leave(const struct mpi_call *call)
{
    struct rt_thread *thread = call->thread;
    struct store_location *location = thread->location;
    struct store_frame *frame = rt_top(location);
    location->blocking[0].kind = location->blocking[1].kind = STORE_OP_NONE;
    location->request_count = 0;
    uint64_t now = rt_now();
    rt_close_frame(location, frame, now);
    if (LIKELY(!mpi_has(call, SETUP))) {
        rt_slices_add_mpi(thread, frame->entered, now);
    } else {
        rt_slices_add(thread, frame->entered, RT_COMPUTING);
        rt_slices_add(thread, now, RT_LEFT_OUT);
    }
    if (LIKELY(thread->gate))
        PUBLISH(location->busy, 0);
    else
        rt_release(thread);
}

int mpi_intercept(const struct mpi_function *function, mpi_word *args, void *frame,
                  struct mpi_target *target, const char *symbol)
{
    uintptr_t address = OBSERVE(target->address);
    if (UNLIKELY(!address || target->unloads != mpi.unloads)) {
        address = mpi_find_target(symbol);
        if (!address)
            return without_library(function, args);
        target->unloads = mpi.unloads;
        PUBLISH(target->address, address);
    }
    const uintptr_t *slot = (const uintptr_t *)frame + 1;
    if (UNLIKELY((slot < outer.slot && *outer.slot == outer.return_address) || !mpi.measured))
        return invoke(address, function->arity, args);
    outer.return_address = *slot;
    COMPILER_BARRIER();
    outer.slot = slot;

    struct mpi_call call;
    call.function = function;
    call.args = args;
    call.slot = (int64_t)slot;
    call.completion = NULL;
    uint64_t key = STORE_KEY(function->region, *slot);
    bool recorded =
        LIKELY(rt_try_enter_call(key, call.slot)) || enter_slowly(function, key, call.slot);
    call.thread = recorded ? rt_self : NULL;
    if (families[function->family].before)
        families[function->family].before(&call);

    call.result = invoke(address, function->arity, args);

    call.thread = recorded ? reclaim(call.slot) : NULL;
    /* A completion gives back its memory, and may have finished some requests, even if it failed.
     */
    if (LIKELY(!call.result) || call.completion) {
        if (families[function->family].after)
            families[function->family].after(&call);
        else if (mpi_has(&call, IMMEDIATE))
            mpi_track_other(&call);
    }
    if (call.thread)
        leave(&call);
    outer.slot = NULL;
    return call.result;
}
