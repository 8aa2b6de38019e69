#include "runtime/arch/arch.h"

#include "runtime/arch/fast_hooks.h"
#include "runtime/code.h"

#include <setjmp.h>

#ifdef __aarch64__ /* so that the tools that check all sources pass over it */

/* The table for linked programs has places for these, but no compiler calls them here. */
bool arch_any_site_is_off;

void arch_fast_function_entry(void)
{
}

void arch_fast_function_return(void)
{
}

void arch_call_out(void (*function)(void *), void *argument)
{
    function(argument);
}

bool arch_follows_call(uintptr_t address)
{
    if (address % 4)
        return false;
    uint32_t before = ((const uint32_t *)address)[-1];
    bool is_direct = before >> 26 == 0x25, is_indirect = (before & 0xfefff000) == 0xd63f0000;
    return is_direct || is_indirect;
}

/* Glibc stores the stack pointer xor a guard value, which a jump buffer of our own gives away. The
 * frame pointer is stored as it is, and shows whether the result makes sense. */
int64_t arch_jump_target(const void *jump_buffer)
{
    enum { FRAME_POINTER_WORD = 10, STACK_POINTER_WORD = 13, LARGEST_FRAME = 1 << 20 };
    jmp_buf own;
    _setjmp(own);
    const uint64_t *words = jump_buffer;
    uint64_t guard = ((const uint64_t *)own)[STACK_POINTER_WORD] ^ arch_registers_here().sp;
    uint64_t sp = words[STACK_POINTER_WORD] ^ guard;
    return words[FRAME_POINTER_WORD] - sp < LARGEST_FRAME ? (int64_t)sp - 8 : 0;
}

const uintptr_t *arch_saved_register(const ucontext_t *context, unsigned number)
{
    return (const uintptr_t *)(number == DWARF_SP ? &context->uc_mcontext.sp
                                                  : &context->uc_mcontext.regs[number]);
}

/* The kernel gives its return no rules, and leaves unwinders to know the two instructions. */
bool arch_returns_from_signal(uintptr_t pc)
{
    const uint32_t *code = (const uint32_t *)pc, load_number = 0xd2801168, system_call = 0xd4000001;
    return pc % 4 == 0 && rt_is_readable(pc, 8) && code[0] == load_number && code[1] == system_call;
}

uint64_t arch_quiet_floats(void)
{
    uint64_t control, status;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr; msr fpcr, xzr"
                     : "=r"(control), "=r"(status)
                     :
                     : "memory");
    return control << 32 | (uint32_t)status;
}

void arch_restore_floats(uint64_t state)
{
    __asm__ volatile("msr fpcr, %0; msr fpsr, %1"
                     :
                     : "r"(state >> 32), "r"(state & UINT32_MAX)
                     : "memory");
}

void arch_ask_valgrind(const uint64_t request[6])
{
    register uint64_t result __asm__("x3") = 0;
    register const uint64_t *words __asm__("x4") = request;
    __asm__ volatile("ror x12, x12, 3; ror x12, x12, 13; ror x12, x12, 51; ror x12, x12, 61;"
                     "orr x10, x10, x10"
                     : "+r"(result)
                     : "r"(words)
                     : "cc", "memory");
}

bool arch_has_shadow_stack(void)
{
    return false; /* it matters only to patching */
}

#endif
