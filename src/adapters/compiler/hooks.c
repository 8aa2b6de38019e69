#include "adapters/compiler/hooks.h"

#include "adapters/compiler/extents.h"
#include "adapters/compiler/retire.h"
#include "runtime/stack.h"

/* These save all registers, so that the hooks need save only the few they use. */
ARCH_PRESERVES_REGISTERS COLD static void enter_slowly(uintptr_t site, int64_t slot)
{
    if (!retire_if_excluded(site, site, SITE_ENTRY) && rt_enter(site, slot))
        retire_if_due(site, site, SITE_ENTRY, slot);
}

ARCH_PRESERVES_REGISTERS COLD static void entered_late(uintptr_t site, int64_t slot)
{
    retire_late_entry(site, site, SITE_ENTRY, slot);
}

ARCH_PRESERVES_REGISTERS COLD static void leave_slowly(uintptr_t site, int64_t slot)
{
    if (!rt_leave(slot))
        retire_return(site, slot);
}

#define SITE() ((uintptr_t)__builtin_return_address(0))
#define CALLERS_FRAME_POINTER() (*(const int64_t *)__builtin_frame_address(0))

/* Called before the function's prologue, so its own return address lies just above the hook's. */
void hook_function_entry(void)
{
    int64_t slot = ARCH_RETURN_SLOT() + 8;
    if (UNLIKELY(!rt_try_enter(SITE(), slot)))
        enter_slowly(SITE(), slot);
    else if (UNLIKELY(site_seems_off(SITE())))
        entered_late(SITE(), slot);
}

void hook_function_entered_late(void)
{
    entered_late(SITE(), ARCH_RETURN_SLOT() + 8);
}

void hook_function_return(void)
{
    int64_t slot = ARCH_RETURN_SLOT() + 8;
    if (UNLIKELY(!rt_try_leave(slot)))
        leave_slowly(SITE(), slot);
}

COLD static void enter_body_slowly(uintptr_t function, uintptr_t call_site, uintptr_t site,
                                   int64_t slot, int64_t frame_pointer)
{
    if (!retire_if_excluded(function, site, SITE_BODY_ENTRY) &&
        (ARCH_PUSHES_RETURN ? rt_enter_body(function, slot, call_site, frame_pointer)
                            : extent_enter(function, site, slot, frame_pointer)))
        retire_if_due(function, site, SITE_BODY_ENTRY, slot);
}

void hook_body_entry(void *function, void *call_site)
{
    int64_t slot = ARCH_CALLERS_STACK();
    if (UNLIKELY(
            ARCH_PUSHES_RETURN
                ? !rt_try_enter_body((uintptr_t)function, slot, (uintptr_t)call_site)
                : !extent_try_enter((uintptr_t)function, SITE(), slot, CALLERS_FRAME_POINTER())))
        enter_body_slowly((uintptr_t)function, (uintptr_t)call_site, SITE(), slot,
                          CALLERS_FRAME_POINTER());
    else if (UNLIKELY(site_seems_off(SITE())))
        retire_late_entry((uintptr_t)function, SITE(), SITE_BODY_ENTRY, slot);
}

/* An inlined function that was not entered shares its slot with one that was. */
ALWAYS_INLINE bool is_innermost(const void *function)
{
    const struct store_location *location = __atomic_load_n(&rt_self->gate, __ATOMIC_RELAXED);
    return location && rt_frame_node(rt_top(location))->key == (uintptr_t)function;
}

void hook_body_exit(void *function, void *call_site)
{
    int64_t slot = ARCH_CALLERS_STACK();
    bool was_entered = is_innermost(function);
    if (UNLIKELY((uintptr_t)call_site == SITE())) {
        /* The compiler made the hook a tail call, so the function's frame is gone already. */
        rt_unwind(slot - 8);
        if (!was_entered)
            retire_body_exit((uintptr_t)function, 0, slot);
    } else if (UNLIKELY(!was_entered || !rt_try_leave(slot)) &&
               !rt_leave_body((uintptr_t)function, slot)) {
        retire_body_exit((uintptr_t)function, SITE(), slot);
    }
}

void hook_jumping(const void *jump_buffer)
{
    rt_unwind(arch_jump_target(jump_buffer));
}
