/* See cpu.h. */
#pragma once

#include "base/compiler.h"

#define CPU_NAME "x86-64"
#define CPU_ELF_MACHINE EM_X86_64
#define CPU_JUMP_SLOT R_X86_64_JUMP_SLOT
#define CPU_GLOBAL_DATA R_X86_64_GLOB_DAT
#define CPU_ABSOLUTE R_X86_64_64
#define CPU_PERF_PC PERF_REG_X86_IP
#define CPU_ORDER_STORES() COMPILER_BARRIER()
#define CPU_ORDER_LOADS() COMPILER_BARRIER()

enum { CPU_ADDRESS_BITS = 47, CPU_LARGEST_PAGE = 4096, CPU_READS_EVENTS = true };

ALWAYS_INLINE size_t cpu_page_size(void)
{
    return CPU_LARGEST_PAGE;
}

ALWAYS_INLINE long cpu_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

/* Not ordered against the instructions around it, which would double its cost. */
ALWAYS_INLINE uint64_t cpu_counter(void)
{
    return __builtin_ia32_rdtsc();
}

ALWAYS_INLINE uint64_t cpu_read_event(uint32_t index)
{
    return __builtin_ia32_rdpmc((int)index);
}

bool cpu_counter_is_steady(void);
uint32_t cpu_signature(void);
bool cpu_is_virtual(void);
