/* Locks, conditions, barriers and joins. A cancelled wait leaves its frame to heal. */
#include "adapters/pthread/calls.h"
#include "runtime/arch/arch.h"
#include "runtime/versions.h"

#include <pthread.h>
#include <threads.h>

typedef const struct timespec *deadline;

#define RETURN_RECORDED(name, arguments)                              \
    do {                                                              \
        bool entered = posix_enter(POSIX_##name, ARCH_RETURN_SLOT()); \
        int result = POSIX_NEXT(name) arguments;                      \
        if (entered)                                                  \
            posix_leave(ARCH_RETURN_SLOT());                          \
        return result;                                                \
    } while (0)

/* The prototype is for a C library that is too old to have one. */
#define WAIT(name, flags, parameters, arguments) \
    int name parameters;                         \
    EXPORT int name parameters                   \
    {                                            \
        RETURN_RECORDED(name, arguments);        \
    }
#define LOCK(name, attempt, type)               \
    EXPORT int name(type *lock)                 \
    {                                           \
        if (LIKELY(!POSIX_NEXT(attempt)(lock))) \
            return 0;                           \
        RETURN_RECORDED(name, (lock));          \
    }
#define SPECIAL(name, flags)
#include "adapters/pthread/functions.def"

/* Trying is slower than locking while there is one thread, and glibc leaves an unrecoverable robust
 * mutex locked after a try. For those, a look at the mutex has to do. */
EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    enum { ROBUST_OR_PRIORITY = 0x70 };
    if (LIKELY(posix_has_threads && !(mutex->__data.__kind & ROBUST_OR_PRIORITY))) {
        if (LIKELY(!POSIX_NEXT(pthread_mutex_trylock)(mutex)))
            return 0;
    } else if (!__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED)) {
        return POSIX_NEXT(pthread_mutex_lock)(mutex);
    }
    RETURN_RECORDED(pthread_mutex_lock, (mutex));
}

/* The older version of these two has another layout of the condition. */
EXPORT_VERSIONED(int, pthread_cond_wait, "GLIBC_2.3.2")
(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    RETURN_RECORDED(pthread_cond_wait, (condition, mutex));
}

EXPORT_VERSIONED(int, pthread_cond_timedwait, "GLIBC_2.3.2")
(pthread_cond_t *condition, pthread_mutex_t *mutex, deadline until)
{
    RETURN_RECORDED(pthread_cond_timedwait, (condition, mutex, until));
}
