#include "runtime/trampolines.h"

#include "base/syscall.h"
#include "runtime/code.h"
#include "runtime/process.h"

#include <string.h>

struct area {
    const struct area *next;
    const struct rt_plan *entry;
    uintptr_t start;
};

static const struct area *areas;

static bool reaches(uintptr_t start, size_t size, uintptr_t low, uintptr_t high)
{
    return MAX(start + size, high) - MIN(start, low) < INT32_MAX;
}

/* Below the module, because the heap grows above an executable. */
static char *map_near(uintptr_t low, uintptr_t high, size_t size)
{
    uintptr_t wish = 0;
    for (uintptr_t distance = ROUND_UP(size, STORE_PAGE);; distance += distance / 2) {
        long start =
            SYS(mmap, wish, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start >= 0 && reaches((uintptr_t)start, size, low, high))
            return (char *)start;
        if (start >= 0)
            SYS(munmap, start, size);
        if (distance >= low || distance > INT32_MAX)
            return NULL;
        wish = (low - distance) & -(uintptr_t)STORE_PAGE;
    }
}

static void link_code(char *code, const struct plan *plan, uintptr_t bias)
{
    for (uint32_t i = 0; i < plan->fixup_count; i++) {
        const struct plan_fixup *fixup = &plan_fixups(plan)[i];
        uint64_t value = bias + fixup->target - (fixup->end ? (uintptr_t)code + fixup->end : 0);
        memcpy(code + fixup->offset, &value, fixup->end ? sizeof(int32_t) : sizeof value);
    }
}

static bool write_jump(const struct plan_patch *patch, uintptr_t bias, const char *code)
{
    bool is_near = patch->size == PLAN_NEAR_JUMP;
    uint64_t distance =
        (is_near ? (uintptr_t)code : bias) + patch->target - (bias + patch->address + patch->size);
    uint64_t jump = distance << 8 | (is_near ? 0xe9 : 0xeb);
    return rt_write_code(bias + patch->address, &jump, patch->size);
}

/* All or none, since one jump may overwrite what only another makes unreachable. */
static bool write_jumps(const struct plan *plan, uintptr_t bias, const char *code)
{
    const struct plan_patch *patches = plan_patches(plan);
    uint64_t mask = rt_block_signals();
    uint32_t done = 0;
    while (done < plan->patch_count && write_jump(&patches[done], bias, code))
        done++;
    for (uint32_t i = 0; done < plan->patch_count && i < done; i++)
        rt_write_code(bias + patches[i].address, patches[i].original, patches[i].size);
    rt_restore_signals(mask);
    return done == plan->patch_count;
}

const char *rt_trampolines_install(const struct rt_plan *entry,
                                   void (*const hooks[PLAN_HOOK_COUNT])(void))
{
    const struct plan *plan = entry->plan;
    uintptr_t bias = entry->module->bias;
    for (uint32_t i = 0; i < plan->patch_count; i++) {
        const struct plan_patch *patch = &plan_patches(plan)[i];
        if (memcmp((const void *)(bias + patch->address), patch->original, patch->size) != 0)
            return ": a debugger or another tool has changed its code";
    }
    uint64_t mask = rt_lock();
    struct area *area = rt_keep(sizeof *area);
    rt_unlock(mask);
    char *code = area ? map_near(bias + plan->low, bias + plan->high, plan->code_size) : NULL;
    if (!code)
        return ": there is no free memory within a jump's reach of it";
    memcpy(code, plan_code(plan), plan->code_size);
    memcpy(code, hooks, PLAN_HOOK_COUNT * sizeof *hooks);
    link_code(code, plan, bias);
    *area = (struct area){areas, entry, (uintptr_t)code};
    PUBLISH(areas, area);
    if (SYS(mprotect, code, plan->code_size, PROT_READ | PROT_EXEC) ||
        !write_jumps(plan, bias, code))
        return ": this system does not let a program change its code";
    return NULL;
}

uintptr_t rt_trampoline_origin(uintptr_t address)
{
    const struct area *area = OBSERVE(areas);
    while (area && address - area->start >= area->entry->plan->code_size)
        area = area->next;
    if (!area)
        return address;
    const struct plan_origin *origins = plan_origins(area->entry->plan);
    size_t low =
        BISECT(i, area->entry->plan->origin_count, origins[i].offset <= address - area->start);
    return low ? area->entry->module->bias + origins[low - 1].address : address;
}
