/* System calls without libc. They leave errno and the vector registers alone, are no cancellation
 * points, and cannot be intercepted by the program or by another tool. A failure is -errno. */
#pragma once

#include "base/compiler.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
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

#define SYS_WITH_SIX(number, a, b, c, d, e, f, ...) \
    sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* SYS(close, fd); a call without arguments takes a 0. */
#define SYS(name, ...) SYS_WITH_SIX(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)

static inline long sys_open(const char *path, int flags)
{
    return SYS(openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666);
}

/* Zeroed private pages, or null. */
static inline void *sys_pages(size_t size)
{
    long address = SYS(mmap, 0, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address < 0 ? NULL : (void *)address;
}
