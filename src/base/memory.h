/* Memory for the offline half. Running out of it ends the command with a message. */
#pragma once

#include "base/compiler.h"

#include <setjmp.h>
#include <stdlib.h>

/* If set, running out jumps here instead, for a library must not end its host. */
extern _Thread_local jmp_buf *memory_rescue;

_Noreturn void memory_exhausted(void);

/* For work that can be done without. False if it was cut short; what it had allocated is lost. */
bool memory_attempt(void (*work)(void *context), void *context);

void *allocate(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
char *format_string(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

static inline void free_indirect(void *pointer)
{
    free(*(void **)pointer);
}
#define AUTO_FREE CLEANUP(free_indirect)

/* A growing array; all zero is empty. Pushing moves the items. */
#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }
/* For a local array: `items` is its first member. */
#define AUTO_ARRAY(type) AUTO_FREE ARRAY(type)

void *array_grown(void *items, size_t *capacity, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* Makes at least `n` items exist. New ones are zero. */
#define ARRAY_EXTEND(array, n)                                                                  \
    ((array).items = array_grown((array).items, &(array).capacity, (n), sizeof *(array).items), \
     (array).count = MAX((array).count, (size_t)(n)))
/* Adds a zero item and yields its address. */
#define ARRAY_ADD(array) (ARRAY_EXTEND(array, (array).count + 1), &(array).items[(array).count - 1])
/* For inner loops: the item is left as it is, and most calls make no other. */
#define ARRAY_APPEND(array) \
    (LIKELY((array).count < (array).capacity) ? &(array).items[(array).count++] : ARRAY_ADD(array))
#define ARRAY_PUSH(array, ...)                              \
    do {                                                    \
        __typeof__(*(array).items) pushed_ = (__VA_ARGS__); \
        *ARRAY_ADD(array) = pushed_;                        \
    } while (0)
#define ARRAY_EACH(item, array)                            \
    for (__typeof__(*(array).items) *item = (array).items; \
         (array).count && item < (array).items + (array).count; item++)
#define ARRAY_SORT(array, compare) \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)

/* Many small objects that are freed together; all zero is empty. */
struct arena {
    struct arena_block *newest;
    bool grows; /* it may come to gigabytes, so its blocks get larger, and huge pages */
};

void *arena_allocate(struct arena *arena, size_t size)
    __attribute__((returns_nonnull)); /* zeroed */
char *arena_copy(struct arena *arena, const char *string);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF(2, 3);
void arena_free(struct arena *arena);
