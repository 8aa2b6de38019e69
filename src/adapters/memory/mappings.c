/* Anonymous mappings, which may be given back in parts. */
#include "adapters/memory/ledger.h"
#include "base/syscall.h"
#include "runtime/arch/arch.h"
#include "runtime/modules.h"
#include "runtime/next.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MAPPINGS = 1 << 18 };

struct mapping {
    uintptr_t start, end;
    uint32_t ticket;
    bool is_rest; /* after a hole; the part before it counts as the block */
};

/* Sorted by address, and under the lock. */
static struct mapping *mappings;
static size_t mapping_count;
static int owner_pid;

/* Takes the lock, and returns the position of the first mapping that ends after `address`. */
static size_t lock_at(uintptr_t address, uint64_t *mask)
{
    *mask = rt_lock();
    if (owner_pid != rt_process.pid) {
        owner_pid = rt_process.pid;
        mapping_count = 0;
        mappings = mappings ? mappings : sys_pages(MOST_MAPPINGS * sizeof *mappings);
    }
    return BISECT(i, mapping_count, mappings[i].end <= address);
}

static bool insert(size_t at, struct mapping mapping)
{
    if (!mappings || mapping_count == MOST_MAPPINGS)
        return false;
    memmove(&mappings[at + 1], &mappings[at], (mapping_count++ - at) * sizeof *mappings);
    mappings[at] = mapping;
    return true;
}

/* Frees whatever lies in the range, and says whether that was anything. */
static bool forget(const void *pointer, size_t size)
{
    uintptr_t start = (uintptr_t)pointer, end = start + ROUND_UP(size, cpu_page_size());
    if (start % cpu_page_size() || end <= start || !ledger_is_open())
        return false;
    uint64_t mask;
    size_t at = lock_at(start, &mask);
    bool found = false;
    while (at < mapping_count && mappings[at].start < end) {
        struct mapping *mapping = &mappings[at], whole = *mapping;
        bool keeps_front = whole.start<start, keeps_back = whole.end> end;
        ledger_take((struct block){MIN(whole.end, end) - MAX(whole.start, start), whole.ticket},
                    !keeps_front && !keeps_back && !whole.is_rest);
        if (keeps_front)
            mapping->end = start;
        else if (keeps_back)
            mapping->start = end;
        else
            memmove(mapping, mapping + 1, (--mapping_count - at) * sizeof *mappings);
        at += keeps_front || keeps_back;
        if (keeps_front && keeps_back)
            insert(at, (struct mapping){end, whole.end, whole.ticket, true});
        found = true;
    }
    rt_unlock(mask);
    return found;
}

static void remember(const void *pointer, size_t size, enum memory_function function, int64_t slot)
{
    uintptr_t start = (uintptr_t)pointer;
    size = ROUND_UP(size, cpu_page_size());
    ledger_self.in_allocator = true;
    struct mapping mapping = {start, start + size, ledger_add(size, function, slot)};
    ledger_self.in_allocator = false;
    uint64_t mask;
    if (!insert(lock_at(start, &mask), mapping)) {
        ledger_take((struct block){size, mapping.ticket}, 1);
        ATOMIC_ADD(ledger_heap->missed, 1);
    }
    rt_unlock(mask);
}

/* The blocks that an allocator carves from its own mappings are counted instead. It also maps when
 * it starts, when it frees, and in threads of its own. */
static bool is_programs_call(int64_t slot)
{
    if (ledger_self.in_allocator || !ledger_is_open())
        return false;
    const struct rt_module *allocator = rt_module_at((uintptr_t)RT_NEXT(malloc), true);
    return !allocator ||
           *(const uintptr_t *)slot - allocator->start >= allocator->end - allocator->start;
}

/* Whatever was known at a new mapping's addresses is gone, by MAP_FIXED or unseen. */
#define MAP(name)                                                                               \
    EXPORT void *name(void *wish, size_t size, int protection, int flags, int fd, off_t offset) \
    {                                                                                           \
        void *pages = RT_NEXT(name)(wish, size, protection, flags, fd, offset);                 \
        if (pages == MAP_FAILED || !is_programs_call(ARCH_RETURN_SLOT()))                       \
            return pages;                                                                       \
        forget(pages, size);                                                                    \
        if (flags & MAP_ANONYMOUS && protection != PROT_NONE)                                   \
            remember(pages, size, MEMORY_mmap, ARCH_RETURN_SLOT());                             \
        return pages;                                                                           \
    }
MAP(mmap)
MAP(mmap64)

/* Before the kernel has the pages back, for then another thread may get them. */
EXPORT int munmap(void *pages, size_t size)
{
    if (!ledger_self.in_allocator)
        forget(pages, size);
    return RT_NEXT(munmap)(pages, size);
}

/* One that fails counts as a free and an allocation of the old size. */
EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    enum { KEEPS_OLD_PAGES = 4 }; /* MREMAP_DONTUNMAP, since Linux 5.7 */
    va_list rest;
    va_start(rest, flags);
    void *wish = flags & (MREMAP_FIXED | KEEPS_OLD_PAGES) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    bool is_counted = !ledger_self.in_allocator && forget(old, old_size);
    void *pages = RT_NEXT(mremap)(old, old_size, size, flags, wish);
    if (pages != MAP_FAILED && !ledger_self.in_allocator)
        forget(pages, size);
    if (is_counted && pages != MAP_FAILED)
        remember(pages, size, MEMORY_mremap, ARCH_RETURN_SLOT());
    if (is_counted && (pages == MAP_FAILED || flags & KEEPS_OLD_PAGES))
        remember(old, old_size, MEMORY_mremap, ARCH_RETURN_SLOT());
    return pages;
}
