#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct arena_block {
    struct arena_block *older;
    size_t used, capacity;
    _Alignas(max_align_t) char bytes[];
};

_Thread_local jmp_buf *memory_rescue;

void memory_exhausted(void)
{
    if (memory_rescue)
        longjmp(*memory_rescue, 1);
    fputs("stave: out of memory; try again on a machine with more\n", stderr);
    exit(2);
}

bool memory_attempt(void (*work)(void *context), void *context)
{
    jmp_buf rescue, *outer = memory_rescue;
    memory_rescue = &rescue;
    if (setjmp(rescue)) {
        memory_rescue = outer;
        return false;
    }
    work(context);
    memory_rescue = outer;
    return true;
}

static void *checked(void *memory)
{
    if (!memory)
        memory_exhausted();
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

static char *format_list(const char *format, va_list arguments)
{
    char *string;
    return checked(vasprintf(&string, format, arguments) < 0 ? NULL : string);
}

char *format_string(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = format_list(format, arguments);
    va_end(arguments);
    return string;
}

void *array_grown(void *items, size_t *capacity, size_t count, size_t size)
{
    if (items && count <= *capacity)
        return items;
    size_t old = *capacity;
    *capacity = MAX(MAX(count, 4), old + old / 2);
    items = checked(reallocarray(items, *capacity, size));
    memset((char *)items + old * size, 0, (*capacity - old) * size);
    return items;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    enum { FIRST_BLOCK = 64 << 10, LARGEST_BLOCK = 64 << 20 };
    size = ROUND_UP(size, _Alignof(max_align_t));
    struct arena_block *block = arena->newest;
    if (!block || block->capacity - block->used < size) {
        size_t capacity =
            block && arena->grows ? MIN(2 * block->capacity, LARGEST_BLOCK) : FIRST_BLOCK;
        capacity = MAX(size, capacity);
        block = allocate(1, sizeof *block + capacity);
        if (capacity == LARGEST_BLOCK)
            madvise((void *)((uintptr_t)block & -(uintptr_t)getpagesize()), capacity,
                    MADV_HUGEPAGE);
        block->older = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

char *arena_copy(struct arena *arena, const char *string)
{
    size_t size = strlen(string) + 1;
    return memcpy(arena_allocate(arena, size), string, size);
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *string = format_list(format, arguments);
    va_end(arguments);
    return arena_copy(arena, string);
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
