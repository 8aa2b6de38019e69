#include "adapters/probe/probe.h"

#include "base/programs.h"
#include "base/syscall.h"
#include "runtime/arch/arch.h"
#include "runtime/code.h"
#include "runtime/stack.h"
#include "runtime/trampolines.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

/* A trampoline calls the hooks where the function's return address is on top of the stack. */
#define FUNCTION_SLOT() (ARCH_RETURN_SLOT() + 8)

ARCH_PRESERVES_REGISTERS COLD static void enter_slowly(uint64_t key, int64_t slot)
{
    rt_enter(key, slot);
}

ARCH_PRESERVES_REGISTERS COLD static void leave_slowly(int64_t slot)
{
    rt_leave(slot);
}

ARCH_PRESERVES_REGISTERS static void enter(void)
{
    uint64_t key = rt_relative_target((uintptr_t)__builtin_return_address(0) + PLAN_MARKER_SIZE);
    if (UNLIKELY(!rt_try_enter(key, FUNCTION_SLOT())))
        enter_slowly(key, FUNCTION_SLOT());
}

ARCH_PRESERVES_REGISTERS static void leave(void)
{
    if (UNLIKELY(!rt_try_leave(FUNCTION_SLOT())))
        leave_slowly(FUNCTION_SLOT());
}

ARCH_PRESERVES_REGISTERS static void hand_over(void)
{
    struct rt_thread *thread = rt_claim_attached(FUNCTION_SLOT());
    if (!thread)
        return;
    uint64_t now = rt_catch_up(thread);
    bool is_innermost = rt_frame_slot(rt_top(thread->location)) == FUNCTION_SLOT();
    if (is_innermost)
        rt_retract_frame(thread, now);
    rt_release(thread);
    if (!is_innermost)
        rt_leave(FUNCTION_SLOT());
}

/* These two are put on __cxa_begin_catch and longjmp. Without them a function that is left that way
 * would be charged until the next probe fires. */
ARCH_PRESERVES_REGISTERS static void caught(void)
{
    rt_unwind(FUNCTION_SLOT());
}

ARCH_PRESERVES_REGISTERS static void jumping(const void *jump_buffer)
{
    rt_unwind(arch_jump_target(jump_buffer));
    ARCH_RESTORE_ARGUMENT(jump_buffer);
}

static bool has_other_threads(void)
{
    /* The folder's links are its threads, itself and its parent. */
    struct stat tasks = {0};
    return SYS(newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) || tasks.st_nlink > 3;
}

static void patch_module(uintptr_t address)
{
    static void (*const hooks[PLAN_HOOK_COUNT])(void) = {
        [PLAN_HOOK_ENTER] = (void (*)(void))enter,
        [PLAN_HOOK_LEAVE] = (void (*)(void))leave,
        [PLAN_HOOK_HAND_OVER] = (void (*)(void))hand_over,
        [PLAN_HOOK_CAUGHT] = (void (*)(void))caught,
        [PLAN_HOOK_JUMPING] = (void (*)(void))jumping,
    };
    const struct rt_plan *entry = rt_plan_at(address);
    if (!entry || !entry->plan || !entry->plan->patch_count)
        return;
    /* A moved call pushes its return address by hand, which a shadow stack takes for an attack. */
    const char *reason = has_other_threads()
                             ? ": other threads were running before Stave could patch it"
                         : arch_has_shadow_stack() ? ": the process runs with a shadow stack"
                                                   : rt_trampolines_install(entry, hooks);
    if (reason)
        rt_plan_problem(entry, "not_probed --probe was not applied to ", reason);
}

struct module_list {
    uintptr_t addresses[4096];
    size_t count;
};

/* Not the loader or the runtime, whose code the hooks depend on, nor the kernel's vDSO. */
static int list_module(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct module_list *list = argument;
    bool skipped = object->dlpi_addr && (object->dlpi_addr == getauxval(AT_BASE) ||
                                         object->dlpi_addr == getauxval(AT_SYSINFO_EHDR));
    for (int i = 0; i < object->dlpi_phnum && !skipped; i++) {
        uintptr_t address = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC && address != (uintptr_t)_DYNAMIC)
            list->addresses[list->count++] = address;
    }
    return list->count == COUNT_OF(list->addresses);
}

__attribute__((constructor)) void probe_start(void)
{
    static bool started;
    static struct module_list list;
    if (__atomic_exchange_n(&started, true, __ATOMIC_RELAXED) || !rt_rules() ||
        !rules_have_probes(rt_rules()) || program_role(program_invocation_name) != PROGRAM_OTHER ||
        !rt_process_attach())
        return;
    /* Listed first, so that no patch lands in a function that is waiting for us to return. */
    int saved_errno = errno;
    dl_iterate_phdr(list_module, &list);
    errno = saved_errno;
    for (size_t i = 0; i < list.count; i++)
        patch_module(list.addresses[i]);
}
