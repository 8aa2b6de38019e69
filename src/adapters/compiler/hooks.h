/* Function probes, as `stave cc` has the compiler insert them. stubs/abi.h gives the contract. */
#pragma once

#include "runtime/arch/arch.h"

ARCH_PRESERVES_REGISTERS void hook_function_entry(void);
/* Takes the place of the entry hook's return, if the call to it has been switched off meanwhile. */
ARCH_PRESERVES_REGISTERS void hook_function_entered_late(void);
ARCH_PRESERVES_REGISTERS void hook_function_return(void);
void hook_body_entry(void *function, void *call_site);
void hook_body_exit(void *function, void *call_site);
void hook_jumping(const void *jump_buffer);
