#include "runtime/code.h"

#include "base/syscall.h"
#include "runtime/process.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)STORE_PAGE;
}

/* The kernel reads the new mask before it finds that the request makes no sense. */
static bool page_is_readable(uintptr_t page)
{
    return page && SYS(rt_sigprocmask, -1, page, 0, sizeof(uint64_t)) != -EFAULT;
}

bool rt_is_readable(uintptr_t address, size_t size)
{
    uintptr_t first = page_of(address), last = page_of(address + size - 1);
    return page_is_readable(first) && (last == first || page_is_readable(last));
}

/* Has the kernel add 0 to a word, and wake a futex that nobody waits for. */
static bool page_is_writable(uintptr_t page)
{
    int unused = 0;
    return SYS(futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
               FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

/* As a debugger does. No page changes its protection, so rules against writable code allow it. */
static bool write_through_proc(uintptr_t address, const void *bytes, size_t size)
{
    long fd = sys_open("/proc/thread-self/mem", O_WRONLY);
    if (fd < 0)
        return false;
    long written = SYS(pwrite64, fd, bytes, size, address);
    SYS(close, fd);
    return written == (long)size;
}

/* For kernels that forbid the above, and for processes that have no descriptor to spare. */
static bool write_unprotected(uintptr_t address, const void *bytes, size_t size)
{
    uintptr_t pages[] = {page_of(address), page_of(address + size - 1)};
    bool opened[COUNT_OF(pages)] = {false}, writable = true;
    for (size_t i = 0; i < COUNT_OF(pages) && writable; i++)
        if (!page_is_writable(pages[i]))
            writable = opened[i] =
                !SYS(mprotect, pages[i], STORE_PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    if (writable)
        memcpy((void *)address, bytes, size);
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        if (opened[i])
            SYS(mprotect, pages[i], STORE_PAGE, PROT_READ | PROT_EXEC);
    return writable;
}

bool rt_write_code(uintptr_t address, const void *bytes, size_t size)
{
    uint64_t mask = rt_lock();
    bool written =
        write_through_proc(address, bytes, size) || write_unprotected(address, bytes, size);
    rt_unlock(mask);
    return written;
}
