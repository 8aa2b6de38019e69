/* rt_try_enter and rt_try_leave for the hooks that keep every register, in assembly. A probe's cost
 * beyond its clock reads is its count of instructions, and the compiler's version saves twice as
 * many registers. Whatever these cannot do, they pass untouched to the hooks written in C. */
#pragma once

#include "base/compiler.h"

/* Set this before a probe is first switched off. Until then the entry need not look at its site. */
extern HIDDEN bool arch_any_site_is_off;

void arch_fast_function_entry(void);
void arch_fast_function_return(void);
