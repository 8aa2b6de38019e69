/* Locks, conditions, barriers and joins. A cancelled wait leaves its frame to heal. */
#include "adapters/pthread/calls.h"
#include "runtime/addresses.h"
#include "runtime/locks.h"
#include "runtime/updates.h"
#include "runtime/versions.h"

#include <errno.h>
#include <pthread.h>
#include <threads.h>

/* The runtime of `stave check --memory` has its own wrappers for locks. */
#define REPLACEABLE EXPORT __attribute__((weak))

typedef const struct timespec *deadline;

enum family { PLAIN, MUTEX, CONDITION, JOIN };

#define OBJECT_PLAIN 0
#define OBJECT_MUTEX m
#define OBJECT_CONDITION m
#define OBJECT_JOIN id

/* Passes on the result of an attempt at a mutex. */
static int trace_attempt(int result, uintptr_t mutex, int64_t slot)
{
    if ((!result || result == EOWNERDEAD) && posix_is_programs_call(slot))
        rt_lock_acquired(mutex, STORE_KIND_PTHREAD, slot - 8);
    return result;
}

/* Returns what trace_end needs. A thread's handle may be another's once it is joined. */
static uint64_t trace_start(enum family family, uintptr_t object, int64_t slot)
{
    if (family == CONDITION)
        return rt_lock_released(object, STORE_KIND_PTHREAD, slot - 8);
    const struct rt_address *entry =
        family == JOIN && rt_is_traced(rt_self) ? rt_address(object) : NULL;
    return entry ? entry->value : 0;
}

static void trace_end(enum family family, uintptr_t object, uint64_t started, int result,
                      int64_t slot)
{
    /* A condition's wait takes the mutex back even if it times out. */
    if (family == MUTEX || family == CONDITION)
        trace_attempt(started ? 0 : result, object, slot);
    struct rt_thread *thread =
        family == JOIN && started && !result ? rt_update_to_trace(slot - 8) : NULL;
    if (thread) {
        RT_TRACE(thread, STORE_EVENT_THREAD_JOINED, started);
        rt_end_update(thread);
    }
}

#define RETURN_RECORDED(name, arguments, family)                                              \
    do {                                                                                      \
        int64_t slot = ARCH_RETURN_SLOT();                                                    \
        bool entered = posix_enter(POSIX_##name, slot);                                       \
        uint64_t started =                                                                    \
            UNLIKELY(rt_tracing) ? trace_start(family, (uintptr_t)OBJECT_##family, slot) : 0; \
        int result = POSIX_NEXT(name) arguments;                                              \
        if (UNLIKELY(rt_tracing))                                                             \
            trace_end(family, (uintptr_t)OBJECT_##family, started, result, slot);             \
        if (entered)                                                                          \
            posix_leave(slot);                                                                \
        return result;                                                                        \
    } while (0)

/* The prototype is for a C library that is too old to have one. */
#define WAIT(name, flags, parameters, arguments, family) \
    int name parameters;                                 \
    REPLACEABLE int name parameters                      \
    {                                                    \
        RETURN_RECORDED(name, arguments, family);        \
    }
#define LOCK(name, attempt, type)               \
    REPLACEABLE int name(type *lock)            \
    {                                           \
        if (LIKELY(!POSIX_NEXT(attempt)(lock))) \
            return 0;                           \
        RETURN_RECORDED(name, (lock), PLAIN);   \
    }
#define SPECIAL(name, flags)
#include "adapters/pthread/functions.def"

/* An attempt that has no frame. Without a trace, it is a tail call. */
#define ATTEMPT(result, mutex)                                                            \
    (UNLIKELY(rt_tracing) ? trace_attempt(result, (uintptr_t)(mutex), ARCH_RETURN_SLOT()) \
                          : (result))

/* Trying is slower than locking while there is one thread, and glibc leaves an unrecoverable robust
 * mutex locked after a try. For those, a look at the mutex has to do. */
REPLACEABLE int pthread_mutex_lock(pthread_mutex_t *m)
{
    enum { ROBUST_OR_PRIORITY = 0x70 };
    if (LIKELY(posix_has_threads && !(m->__data.__kind & ROBUST_OR_PRIORITY))) {
        if (LIKELY(!POSIX_NEXT(pthread_mutex_trylock)(m)))
            return ATTEMPT(0, m);
    } else if (!__atomic_load_n(&m->__data.__lock, __ATOMIC_RELAXED)) {
        return ATTEMPT(POSIX_NEXT(pthread_mutex_lock)(m), m);
    }
    RETURN_RECORDED(pthread_mutex_lock, (m), MUTEX);
}

REPLACEABLE int mtx_lock(mtx_t *m)
{
    if (LIKELY(!POSIX_NEXT(mtx_trylock)(m)))
        return ATTEMPT(0, m);
    RETURN_RECORDED(mtx_lock, (m), MUTEX);
}

/* These matter only to a trace. Everything else is kept out of them, so that they save no register
 * on the way to the C library. */
#define ONLY_TRACED(name, type, traced)                                                     \
    __attribute__((noinline)) static int name##_slowly(type *m, int64_t slot)               \
    {                                                                                       \
        return traced;                                                                      \
    }                                                                                       \
    REPLACEABLE int name(type *m)                                                           \
    {                                                                                       \
        uintptr_t target = __atomic_load_n(&posix_targets[POSIX_##name], __ATOMIC_RELAXED); \
        if (LIKELY(target && !rt_tracing))                                                  \
            return ((__typeof__(name) *)target)(m);                                         \
        return name##_slowly(m, ARCH_RETURN_SLOT());                                        \
    }
#define TRY_LOCK(name, type) \
    ONLY_TRACED(name, type, trace_attempt(POSIX_NEXT(name)(m), (uintptr_t)m, slot))
#define UNLOCK(name, type) \
    ONLY_TRACED(           \
        name, type,        \
        (rt_lock_released((uintptr_t)m, STORE_KIND_PTHREAD, slot - 8), POSIX_NEXT(name)(m)))
TRY_LOCK(pthread_mutex_trylock, pthread_mutex_t)
TRY_LOCK(mtx_trylock, mtx_t)
UNLOCK(pthread_mutex_unlock, pthread_mutex_t)
UNLOCK(mtx_unlock, mtx_t)

/* The older version of these two has another layout of the condition. */
EXPORT_VERSIONED(int, pthread_cond_wait, ARCH_CONDITION_VERSION)
(pthread_cond_t *condition, pthread_mutex_t *m)
{
    RETURN_RECORDED(pthread_cond_wait, (condition, m), CONDITION);
}

EXPORT_VERSIONED(int, pthread_cond_timedwait, ARCH_CONDITION_VERSION)
(pthread_cond_t *condition, pthread_mutex_t *m, deadline until)
{
    RETURN_RECORDED(pthread_cond_timedwait, (condition, m, until), CONDITION);
}
