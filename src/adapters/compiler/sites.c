#include "adapters/compiler/sites.h"

#include "runtime/arch/fast_hooks.h"
#include "runtime/code.h"
#include "store/format.h"
#include "store/stub_layout.h"

enum { OPCODE_JUMP = 0xe9, OPCODE_RETURN = 0xc3 };
enum { LONGEST_FUNCTION = 1 << 20, LONGEST_PROLOGUE = 512 };

static uint8_t opcode_of(uintptr_t site)
{
    return OBSERVE(*(const uint8_t *)(site - SITE_SIZE));
}

static bool is_call(uintptr_t site)
{
    uint8_t opcode = opcode_of(site);
    return ARCH_CAN_PATCH && (opcode == OPCODE_CALL || opcode == OPCODE_TEST);
}

static bool leads_to(uintptr_t site, enum site_kind kind)
{
    uintptr_t stubs = rt_relative_target(site) - (uintptr_t)kind * STUB_SPACING;
    return stubs % STUB_SPACING == 0 && rt_is_readable(stubs, STUBS_SIZE) &&
           stubs_are_at((const uint8_t *)stubs);
}

bool site_is_off(uintptr_t site, enum site_kind kind)
{
    return site_seems_off(site) && leads_to(site, kind);
}

/* `test $constant, %eax` has the call's length, and changes only the flags, as a call may. */
bool site_switch_off(uintptr_t site, enum site_kind kind)
{
    PUBLISH(arch_any_site_is_off, true);
    return is_call(site) && leads_to(site, kind) &&
           (site_seems_off(site) || rt_write_code(site - SITE_SIZE, &(uint8_t){OPCODE_TEST}, 1));
}

/* These search bytes, not instructions. Other code would have to match in all 40 bits. */
uintptr_t site_entry_before(uintptr_t return_site)
{
    if (!is_call(return_site) || !leads_to(return_site, SITE_RETURN))
        return 0;
    uintptr_t entry_stub = rt_relative_target(return_site) - STUB_SPACING;
    for (uintptr_t site = return_site - 1; return_site - site < LONGEST_FUNCTION; site--) {
        if ((site - SITE_SIZE + 1) % STORE_PAGE == 0 && !rt_is_readable(site - SITE_SIZE, 1))
            break;
        if (is_call(site) && rt_relative_target(site) == entry_stub)
            return site;
    }
    return 0;
}

static bool can_step_to(uintptr_t site)
{
    return (site - 1) % STORE_PAGE || rt_is_readable(site - 1, 1);
}

static uintptr_t body_entry_of(uintptr_t function)
{
    if (!ARCH_CAN_PATCH || !rt_is_readable(function, SITE_SIZE))
        return 0;
    for (uintptr_t site = function + SITE_SIZE;
         site - function < LONGEST_PROLOGUE && can_step_to(site); site++)
        if (is_call(site) && leads_to(site, SITE_BODY_ENTRY))
            return site;
    return 0;
}

bool site_switch_off_tail_exits(uintptr_t function)
{
    uintptr_t entry = body_entry_of(function);
    if (!entry || !site_seems_off(entry))
        return false;
    uintptr_t entry_stub = rt_relative_target(entry);
    bool switched = false;
    /* The next entry site is another function's. */
    for (uintptr_t site = entry + 1; site - entry < LONGEST_FUNCTION && can_step_to(site) &&
                                     !(is_call(site) && rt_relative_target(site) == entry_stub);
         site++)
        if (opcode_of(site) == OPCODE_JUMP && rt_relative_target(site) == entry_stub + STUB_SPACING)
            switched |= rt_write_code(site - SITE_SIZE, &(uint8_t){OPCODE_RETURN}, 1);
    return switched;
}
