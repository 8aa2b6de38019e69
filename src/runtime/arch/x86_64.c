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
