/* Compiler attributes and small macros that both halves of Stave use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))
#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define CLEANUP(function) __attribute__((cleanup(function)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ROUND_UP(n, unit) (((n) + (unit)-1) / (unit) * (unit))

/* How many of `count` sorted items meet the condition, which names an item's position `i`. It must
 * hold for the first ones and for no others. */
#define BISECT(i, count, condition)                   \
    ({                                                \
        size_t low_ = 0;                              \
        for (size_t high_ = (count); low_ < high_;) { \
            size_t i = (low_ + high_) / 2;            \
            if (condition)                            \
                low_ = i + 1;                         \
            else                                      \
                high_ = i;                            \
        }                                             \
        low_;                                         \
    })

/* Stores before PUBLISH are visible to whoever sees its value through OBSERVE. The same holds for
 * a signal handler, and for a reader of the mapped file after the writer was killed. */
#define PUBLISH(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define OBSERVE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define COMPILER_BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define ATOMIC_ADD(place, n) __atomic_fetch_add(&(place), (n), __ATOMIC_SEQ_CST)
#define ATOMIC_REPLACE(place, expected_pointer, value)                                          \
    __atomic_compare_exchange_n(&(place), (expected_pointer), (value), false, __ATOMIC_SEQ_CST, \
                                __ATOMIC_SEQ_CST)

#define HASH_SEED UINT64_C(0xcbf29ce484222325)
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* FNV-1a. Start with HASH_SEED, or with an earlier result to extend it. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    const unsigned char *bytes = data;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}
