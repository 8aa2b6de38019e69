#include "runtime/arch/arch.h"

#include <cpuid.h>

/* x87, SSE, AVX and AVX-512, which end at byte 2688 of the save area. */
enum { SAVED_STATES = 0xe7, SAVE_AREA = 2688, SAVE_HEADER = 512 };

static bool has_xsave(void)
{
    static int known; /* cpuid takes microseconds in a virtual machine */
    if (!known) {
        unsigned a, b, c = 0, d;
        __get_cpuid(1, &a, &b, &c, &d);
        known = c & bit_OSXSAVE ? 1 : -1;
    }
    return known > 0;
}

void arch_call_out(void (*function)(void *), void *argument)
{
    _Alignas(64) uint64_t area[SAVE_AREA / 8];
    for (int i = 0; i < 8; i++)
        area[SAVE_HEADER / 8 + i] = 0;
    bool extended = has_xsave();
    if (extended)
        __asm__ volatile("xsave64 %0" : "+m"(area) : "a"(SAVED_STATES), "d"(0));
    else
        __asm__ volatile("fxsave64 %0" : "+m"(area));
    function(argument);
    if (extended)
        __asm__ volatile("xrstor64 %0" : : "m"(area), "a"(SAVED_STATES), "d"(0));
    else
        __asm__ volatile("fxrstor64 %0" : : "m"(area));
}

int64_t arch_jump_target(const void *jump_buffer)
{
    /* Glibc stores the stack pointer xor a guard value, rotated left. */
    enum { STACK_POINTER_WORD = 6, ROTATION = 17 };
    uint64_t stored = ((const uint64_t *)jump_buffer)[STACK_POINTER_WORD], guard;
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (int64_t)((stored >> ROTATION | stored << (64 - ROTATION)) ^ guard) - 8;
}

bool arch_follows_call(uintptr_t address)
{
    enum { DIRECT = 0xe8, INDIRECT = 0xff, OPERATION_MASK = 0x38, CALL = 0x10, LONGEST = 7 };
    const uint8_t *after = (const uint8_t *)address;
    for (int length = 2; length <= LONGEST; length++)
        if (after[-length] == INDIRECT && (after[1 - length] & OPERATION_MASK) == CALL)
            return true;
    return after[-5] == DIRECT;
}

const uintptr_t *arch_saved_register(const ucontext_t *context, unsigned number)
{
    static const uint8_t positions[DWARF_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return number < DWARF_REGISTERS
               ? (const uintptr_t *)&context->uc_mcontext.gregs[positions[number]]
               : NULL;
}

/* Libc's return has rules. */
bool arch_returns_from_signal(uintptr_t pc)
{
    (void)pc;
    return false;
}

uint64_t arch_quiet_floats(void)
{
    enum { NO_TRAPS = 0x1f80 };
    uint32_t control = 0, quiet = NO_TRAPS;
    __asm__ volatile("stmxcsr %0; ldmxcsr %1" : "=m"(control) : "m"(quiet) : "memory");
    return control;
}

void arch_restore_floats(uint64_t state)
{
    uint32_t control = (uint32_t)state;
    __asm__ volatile("ldmxcsr %0" : : "m"(control) : "memory");
}

void arch_ask_valgrind(const uint64_t request[6])
{
    uint64_t result = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi;"
                     "xchgq %%rbx, %%rbx"
                     : "+d"(result)
                     : "a"(request)
                     : "cc", "memory");
}

bool arch_has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer;
}
