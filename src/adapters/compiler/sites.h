/* The calls that a compiler has put into a function, to the stubs of stubs/hooks_x86_64.s. A site
 * is named by the address after its call. One changed byte switches it off, so other threads may be
 * running it meanwhile. Pass only sites of code that the calling thread is in, which keeps it
 * loaded. */
#pragma once

#include "runtime/arch/arch.h"

/* In the order of the stubs. */
enum site_kind { SITE_ENTRY, SITE_RETURN, SITE_BODY_ENTRY, SITE_BODY_EXIT };

enum { SITE_SIZE = 5, OPCODE_CALL = 0xe8, OPCODE_TEST = 0xa9 };

/* Quick, but may be fooled by a site that is no direct call. */
ALWAYS_INLINE bool site_seems_off(uintptr_t site)
{
    return ARCH_CAN_PATCH && OBSERVE(*(const uint8_t *)(site - SITE_SIZE)) == OPCODE_TEST;
}

bool site_is_off(uintptr_t site, enum site_kind kind);

/* True if the site is off afterwards. */
bool site_switch_off(uintptr_t site, enum site_kind kind);

/* The nearest entry site before a return site, or 0. It is that of the same function, unless the
 * return is in a part that the compiler has moved out of line. */
uintptr_t site_entry_before(uintptr_t return_site);

/* Switches off the jumps by which a function makes its exit hook a tail call, provided that its
 * entry site is off. True if there were any. */
bool site_switch_off_tail_exits(uintptr_t function);
