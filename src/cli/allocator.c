#include "cli/allocator.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <unistd.h>

/* A larger request comes from a damaged file, and the library that made it can say which. */
static _Atomic size_t largest_sensible;

void allocator_insist(void)
{
    largest_sensible = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
}

/* A sanitizer has its own allocator, which ends the program when it fails. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

static struct {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
} next;

/* False inside dlsym, which in older C libraries asks for memory and can do without. */
static bool find_next(void)
{
    static volatile bool is_finding;
    if (LIKELY(next.realloc) || is_finding)
        return next.realloc;
    is_finding = true;
    next.malloc = dlsym(RTLD_NEXT, "malloc");
    next.calloc = dlsym(RTLD_NEXT, "calloc");
    next.realloc = dlsym(RTLD_NEXT, "realloc");
    return true;
}

static void *checked(void *block, double size)
{
    if (LIKELY(block) || !size || size > (double)largest_sensible)
        return block;
    largest_sensible = 0; /* the way out may ask for more */
    memory_exhausted();
}

void *malloc(size_t size)
{
    return checked(find_next() ? next.malloc(size) : NULL, (double)size);
}

void *calloc(size_t count, size_t size)
{
    return checked(find_next() ? next.calloc(count, size) : NULL, (double)count * (double)size);
}

void *realloc(void *block, size_t size)
{
    return checked(find_next() ? next.realloc(block, size) : NULL, (double)size);
}

#endif
