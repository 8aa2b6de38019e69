#include "adapters/compiler/hooks.h"

#include "runtime/stack.h"

/* These save all registers, so that the hooks need save only the few they use. */
ARCH_PRESERVES_REGISTERS COLD static void enter_slowly(uint64_t key, int64_t slot)
{
    rt_enter(key, slot);
}

ARCH_PRESERVES_REGISTERS COLD static void leave_slowly(int64_t slot)
{
    rt_leave(slot);
}

/* Called before the function's prologue, so its own return address lies just above the hook's. */
void hook_function_entry(void)
{
    uint64_t key = (uint64_t)__builtin_return_address(0);
    int64_t slot = ARCH_RETURN_SLOT() + 8;
    if (UNLIKELY(!rt_try_enter(key, slot)))
        enter_slowly(key, slot);
}

void hook_function_return(void)
{
    int64_t slot = ARCH_RETURN_SLOT() + 8;
    if (UNLIKELY(!rt_try_leave(slot)))
        leave_slowly(slot);
}

void hook_body_entry(void *function, void *call_site)
{
    int64_t slot = ARCH_RETURN_SLOT() + 8;
    if (UNLIKELY(!rt_try_enter_body((uint64_t)function, slot, (uintptr_t)call_site)))
        rt_enter_body((uint64_t)function, slot, (uintptr_t)call_site,
                      *(const int64_t *)__builtin_frame_address(0));
}

void hook_body_exit(void *function, void *call_site)
{
    int64_t slot = ARCH_RETURN_SLOT() + 8;
    /* The compiler made the hook a tail call, so the function's frame is gone already. */
    if (UNLIKELY(call_site == __builtin_return_address(0)))
        rt_unwind(slot - 8);
    else if (UNLIKELY(!rt_try_leave(slot)))
        rt_leave_body((uint64_t)function, slot);
}

void hook_jumping(const void *jump_buffer)
{
    rt_unwind(arch_jump_target(jump_buffer));
}
