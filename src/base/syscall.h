/* System calls without libc. They leave errno and the vector registers alone, are no cancellation
 * points, and cannot be intercepted by the program or by another tool. A failure is -errno. */
#pragma once

#include "base/cpu.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Stave lays its files out in pages of 4 KB. Where the kernel's are larger, a call on a range is
 * widened to whole ones, so a mapping has to be advised and unmapped as a whole. */
ALWAYS_INLINE long sys_call_on_large_pages(long number, long a, long b, long c, long d, long e,
                                           long f)
{
    if (number == SYS_mmap) {
        long lead = f & (long)(cpu_page_size() - 1);
        long address = cpu_system_call(number, a, b + lead, c, d, e, f - lead);
        return address < 0 ? address : address + lead;
    }
    if (number == SYS_munmap || number == SYS_madvise || number == SYS_msync ||
        number == SYS_mprotect) {
        long lead = a & (long)(cpu_page_size() - 1);
        return cpu_system_call(number, a - lead, b + lead, c, d, e, f);
    }
    return cpu_system_call(number, a, b, c, d, e, f);
}

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    return CPU_LARGEST_PAGE > 4096 ? sys_call_on_large_pages(number, a, b, c, d, e, f)
                                   : cpu_system_call(number, a, b, c, d, e, f);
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
