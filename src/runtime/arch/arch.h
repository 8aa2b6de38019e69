/* What the runtime needs to know about the processor. Each of the two headers has:
 *
 *   ARCH_PRESERVES_REGISTERS  for a function that code calls without knowing it, and whose callees
 *                             use general registers only
 *   ARCH_RESTORE_ARGUMENT     ends such a function, if that code needs its argument again
 *   ARCH_USES_FLOATS          for one that computes with them, in a runtime that otherwise does not
 *   ARCH_ALIGNS_STACK         for one that a probe calls, and that calls ordinary code
 *   ARCH_RETURN_SLOT()        the address of the current function's return address, which names the
 *                             call on the stack
 *   ARCH_CALLERS_STACK()      the stack pointer at the call of the current function
 *   ARCH_NO_CODE_BIT          which neither an instruction's address has, nor that plus 1
 *   ARCH_CAN_PATCH            whether Stave can change its machine code
 *   ARCH_PUSHES_RETURN        whether a call leaves its return address at the frame's upper end
 *   ARCH_CONDITION_VERSION    glibc's symbol version for today's pthread_cond_wait
 *   DWARF_*                   its numbers for the frame pointer, the stack pointer and the return
 *                             address, and how many general registers there are
 *   arch_thread_pointer()     in any thread but the first, glibc keeps this above the thread's
 * stack arch_hash() arch_registers_here()     the place of the call, with the stack and frame
 * pointers there arch_code_address()       a saved return address, without any signature
 *   arch_interrupted_pc() */
#pragma once

#include "base/cpu.h"

#include <ucontext.h>

struct arch_registers {
    uintptr_t pc, sp, fp;
};

#if defined(__x86_64__)
#include "runtime/arch/x86_64.h"
#elif defined(__aarch64__)
#include "runtime/arch/aarch64.h"
#endif

/* Calls ordinary code from a probe, and keeps whatever registers the probe must keep. */
void arch_call_out(void (*function)(void *), void *argument);

/* Whether the bytes before this address in code could be a call instruction. */
bool arch_follows_call(uintptr_t address);

/* A slot above those of all calls made by the function that filled this jmp_buf, or equal; 0 if the
 * buffer cannot be read. */
int64_t arch_jump_target(const void *jump_buffer);

/* Where a signal has saved a register, by DWARF's number. DWARF_RETURN is what a call fills. */
const uintptr_t *arch_saved_register(const ucontext_t *context, unsigned number);

/* For code without unwind rules: whether it is where a signal handler returns to. */
bool arch_returns_from_signal(uintptr_t pc);

/* Sets an environment in which floating-point work traps nothing. The second puts back the first's
 * result, flags and all. */
uint64_t arch_quiet_floats(void);
void arch_restore_floats(uint64_t state);

/* By a sequence that valgrind knows, and that changes nothing on a real processor. */
void arch_ask_valgrind(const uint64_t request[6]);

bool arch_has_shadow_stack(void);
