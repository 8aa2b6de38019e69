/* rt_try_enter and rt_try_leave for the hooks that keep every register, in assembly. A probe's cost
 * beyond its clock reads is its count of instructions, and the compiler's version saves twice as
 * many registers. Whatever these cannot do, they pass untouched to the hooks written in C. */
#pragma once

void arch_fast_function_entry(void);
void arch_fast_function_return(void);
