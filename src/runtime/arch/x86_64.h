/* See arch.h. */
#pragma once

#ifdef __clang__
/* Clang would restore the registers and then jump to a callee. It never saves an argument's. */
#define ARCH_PRESERVES_REGISTERS __attribute__((no_caller_saved_registers, disable_tail_calls))
#else
#define ARCH_PRESERVES_REGISTERS __attribute__((no_caller_saved_registers))
#endif
#define ARCH_RESTORE_ARGUMENT(first) __asm__ volatile("" : : "D"(first))
#define ARCH_USES_FLOATS __attribute__((target("sse2"), noinline))
#define ARCH_ALIGNS_STACK __attribute__((force_align_arg_pointer))
#define ARCH_CALLERS_STACK() ((int64_t)__builtin_dwarf_cfa())
#define ARCH_RETURN_SLOT() (ARCH_CALLERS_STACK() - 8)
#define ARCH_NO_CODE_BIT (UINT64_C(1) << CPU_ADDRESS_BITS)
#define ARCH_CONDITION_VERSION "GLIBC_2.3.2"

enum { ARCH_CAN_PATCH = true, ARCH_PUSHES_RETURN = true };
enum { ARCH_CONTEXT_OFFSET = 0 }; /* from the stack pointer, as a signal handler returns */
enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_RETURN = 16, DWARF_REGISTERS = 16 };

static inline uintptr_t arch_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* One instruction, on every processor since SSE 4.2. */
ALWAYS_INLINE uint32_t arch_hash(uint32_t seed, uint64_t word)
{
    uint64_t hash = seed;
    __asm__("crc32q %1, %0" : "+r"(hash) : "rm"(word));
    return (uint32_t)hash;
}

ALWAYS_INLINE struct arch_registers arch_registers_here(void)
{
    struct arch_registers here;
    /* In fixed registers, so that none of them is rbp. */
    __asm__ volatile("lea 1f(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2; nop; 1:"
                     : "=d"(here.pc), "=c"(here.sp), "=a"(here.fp));
    return here;
}

ALWAYS_INLINE uintptr_t arch_code_address(uintptr_t return_address)
{
    return return_address;
}

static inline const uintptr_t *arch_interrupted_pc(const ucontext_t *context)
{
    return (const uintptr_t *)&context->uc_mcontext.gregs[REG_RIP];
}
