/* See arch.h. Probes are ordinary calls here, so no register needs special care.
 *
 * A function saves its return address just above the word that its frame pointer points to. That
 * lasts only as long as the frame, so the runtime is built without tail calls. It is also built
 * without signing return addresses, so that it may read its own. */
#pragma once

#define ARCH_PRESERVES_REGISTERS
#define ARCH_RESTORE_ARGUMENT(first) (void)(first)
#define ARCH_USES_FLOATS __attribute__((noinline))
#define ARCH_ALIGNS_STACK
#define ARCH_CALLERS_STACK() ((int64_t)__builtin_dwarf_cfa())
#define ARCH_RETURN_SLOT() ((int64_t)__builtin_frame_address(0) + 8)
#define ARCH_NO_CODE_BIT UINT64_C(2)
#define ARCH_CONDITION_VERSION "GLIBC_2.17"

enum { ARCH_CAN_PATCH = false, ARCH_PUSHES_RETURN = false };
enum { ARCH_CONTEXT_OFFSET = 128 }; /* from the stack pointer, as a signal handler returns */
enum { DWARF_FP = 29, DWARF_RETURN = 30, DWARF_SP = 31, DWARF_REGISTERS = 32 };

static inline uintptr_t arch_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

/* The first processors lack the CRC instructions. */
ALWAYS_INLINE uint32_t arch_hash(uint32_t seed, uint64_t word)
{
    word = (word ^ word >> 32 ^ (uint64_t)seed << 8) * HASH_MULTIPLIER;
    return (uint32_t)(word >> 32) ^ (uint32_t)(word >> 48);
}

ALWAYS_INLINE struct arch_registers arch_registers_here(void)
{
    struct arch_registers here;
    /* The clobber has the return address saved by now. */
    __asm__ volatile("mov %2, x29; mov %1, sp; adr %0, 1f; nop; 1:"
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp)
                     :
                     : "x30");
    return here;
}

/* XPACLRI, which does nothing on a processor without pointer authentication. */
ALWAYS_INLINE uintptr_t arch_code_address(uintptr_t return_address)
{
    register uintptr_t address __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(address));
    return address;
}

static inline const uintptr_t *arch_interrupted_pc(const ucontext_t *context)
{
    return (const uintptr_t *)&context->uc_mcontext.pc;
}
