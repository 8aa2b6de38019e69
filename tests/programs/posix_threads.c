/* Scenarios for POSIX and C11 threads. Each prints its results, or the seconds that it measured. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static int step;
static long count;

static void go_to(int next)
{
    __atomic_store_n(&step, next, __ATOMIC_SEQ_CST);
}

static void await(int awaited)
{
    while (__atomic_load_n(&step, __ATOMIC_SEQ_CST) != awaited)
        usleep(200);
}

static void nap_after(int awaited)
{
    struct timespec start, end;
    await(awaited);
    clock_gettime(CLOCK_MONOTONIC, &start);
    usleep(200000);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f ",
           (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec));
}

static pthread_t start(void *(*routine)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, routine, NULL))
        abort();
    return thread;
}

static void *waiter(void *unused)
{
    go_to(1);
    pthread_mutex_lock(&mutex); /* contended */
    go_to(2);
    pthread_rwlock_rdlock(&shared);
    go_to(3);
    while (!count)
        pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
    go_to(4);
    pthread_barrier_wait(&barrier);
    nap_after(5);
    return unused;
}

static void waits(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&shared);
    pthread_t thread = start(waiter);
    nap_after(1);
    pthread_mutex_unlock(&mutex);
    nap_after(2);
    pthread_rwlock_unlock(&shared);
    nap_after(3);
    pthread_mutex_lock(&mutex);
    count = 1;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    nap_after(4);
    pthread_barrier_wait(&barrier);
    go_to(5);
    pthread_join(thread, NULL);
}

KEPT static void *counter(void *unused)
{
    pthread_mutex_lock(&mutex);
    count++;
    pthread_mutex_unlock(&mutex);
    if (count % 2)
        pthread_exit(unused);
    return unused;
}

static void many(void)
{
    for (int i = 0; i < 10000; i++)
        pthread_join(start(counter), NULL);
    printf("%ld", count);
}

static void unlock(void *lock)
{
    count += !pthread_mutex_unlock(lock);
}

static void *sleeper(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, &mutex);
    go_to(1);
    for (;;)
        pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(0);
    return unused;
}

static void cancel(void)
{
    void *result;
    pthread_t thread = start(sleeper);
    await(1);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    printf("%d %ld", result == PTHREAD_CANCELED, count);
}

static void *dies_holding(void *unused)
{
    pthread_mutex_lock(&mutex);
    return unused;
}

static void make_mutex(int type, int robustness)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutex_init(&mutex, &attributes);
}

static void errors(void)
{
    make_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST);
    pthread_join(start(dies_holding), NULL);
    errno = 77;
    int dead = pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    int lost = pthread_mutex_lock(&mutex), still_lost = pthread_mutex_lock(&mutex);
    make_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    pthread_mutex_lock(&mutex);
    int again = pthread_mutex_lock(&mutex),
        late = pthread_cond_timedwait(&condition, &mutex, &(struct timespec){0});
    printf("%d %d %d %d %d %d ", dead, lost, still_lost, again, late, errno);
    pthread_attr_t too_large;
    pthread_attr_init(&too_large);
    pthread_attr_setstacksize(&too_large, 1UL << 60);
    printf("%d", pthread_create(&(pthread_t){0}, &too_large, counter, NULL));
}

#ifdef __x86_64__
#define FIRST_VERSION "GLIBC_2.2.5"
#else
#define FIRST_VERSION "GLIBC_2.17"
#endif
__asm__(".symver old_wait, pthread_cond_wait@" FIRST_VERSION);
__asm__(".symver old_signal, pthread_cond_signal@" FIRST_VERSION);
int old_wait(void *old_condition, pthread_mutex_t *lock), old_signal(void *old_condition);
static long condition_and_guard[8] = {0, 1, 2, 3, 4, 5, 6, 7};

static void *old_signaller(void *unused)
{
    pthread_mutex_lock(&mutex);
    count = 1;
    old_signal(condition_and_guard);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void old_conditions(void)
{
    pthread_mutex_lock(&mutex);
    pthread_t thread = start(old_signaller);
    while (!count)
        old_wait(condition_and_guard, &mutex);
    pthread_join(thread, NULL);
    printf("%ld %ld", condition_and_guard[1], condition_and_guard[4]);
}

static void *nothing(void *unused)
{
    return unused;
}

static void *churn(void *unused)
{
    while (!__atomic_load_n(&step, __ATOMIC_SEQ_CST)) {
        pthread_join(start(nothing), NULL);
        usleep(100);
    }
    return unused;
}

static void forks(void)
{
    pthread_t thread = start(churn);
    for (int i = 0; i < 40; i++) {
        int status;
        if (!fork()) {
            pthread_join(start(nothing), NULL);
            exit(0);
        }
        wait(&status);
        count += !status;
    }
    go_to(1);
    pthread_join(thread, NULL);
    printf("%ld", count);
}

static int negative(void *unused)
{
    return unused ? 0 : -5;
}

static void c11(void)
{
    thrd_t thread;
    int result;
    thrd_create(&thread, negative, NULL);
    thrd_join(thread, &result);
    printf("%d", result);
}

/* Until it has had 0.15 s of CPU time. */
static void *spinner(void *unused)
{
    for (struct timespec used = {0}; used.tv_nsec < 150000000;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

static void *napper(void *unused)
{
    usleep(200000);
    return unused;
}

static void in_pair(void *(*routine)(void *))
{
    pthread_t first = start(routine), second = start(routine);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

static void spinning(void)
{
    in_pair(spinner);
}

/* The first thread works, but not while the second does. */
static void in_turn(void)
{
    spinner(NULL);
    pthread_join(start(spinner), NULL);
}

static void *binds_itself(void *unused)
{
    cpu_set_t cpus = {0};
    int cpu = sched_getcpu();
    CPU_SET(cpu, &cpus);
    pthread_setaffinity_np(pthread_self(), sizeof cpus, &cpus);
    printf("%d", cpu);
    pthread_exit(unused);
}

static void binding(void)
{
    pthread_join(start(binds_itself), NULL);
}

static void napping(void)
{
    in_pair(napper);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"waits", waits},
                     {"many", many},
                     {"cancel", cancel},
                     {"errors", errors},
                     {"old_conditions", old_conditions},
                     {"forks", forks},
                     {"c11", c11},
                     {"spinning", spinning},
                     {"napping", napping},
                     {"binding", binding},
                     {"in_turn", in_turn}};
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (!strcmp(argv[1], scenarios[i].name))
            scenarios[i].run();
    return 0;
}
