/* See cpu.h. */
#pragma once

#include "base/compiler.h"

#include <sys/auxv.h>

#define CPU_NAME "aarch64"
#define CPU_ELF_MACHINE EM_AARCH64
#define CPU_JUMP_SLOT R_AARCH64_JUMP_SLOT
#define CPU_GLOBAL_DATA R_AARCH64_GLOB_DAT
#define CPU_ABSOLUTE R_AARCH64_ABS64
#define CPU_PERF_PC PERF_REG_ARM64_PC
#define CPU_ORDER_STORES() __asm__ volatile("dmb ishst" : : : "memory")
#define CPU_ORDER_LOADS() __asm__ volatile("dmb ishld" : : : "memory")

enum { CPU_ADDRESS_BITS = 48, CPU_LARGEST_PAGE = 65536, CPU_READS_EVENTS = false };

ALWAYS_INLINE size_t cpu_page_size(void)
{
    return getauxval(AT_PAGESZ);
}

ALWAYS_INLINE long cpu_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

/* The generic timer. Without the barrier, the processor may read it early. */
ALWAYS_INLINE uint64_t cpu_counter(void)
{
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

ALWAYS_INLINE uint64_t cpu_read_event(uint32_t index)
{
    (void)index;
    __builtin_unreachable();
}

bool cpu_counter_is_steady(void);
uint32_t cpu_signature(void);
bool cpu_is_virtual(void);
