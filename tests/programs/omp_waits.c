/* Waits of known length. Each scenario prints the seconds that it measured for itself. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static int flag;

KEPT static double nap(int milliseconds)
{
    double start = omp_get_wtime();
    usleep(1000 * milliseconds);
    return omp_get_wtime() - start;
}

static void set_flag(int value)
{
    __atomic_store_n(&flag, value, __ATOMIC_SEQ_CST);
}

static void await_flag(int value)
{
    while (__atomic_load_n(&flag, __ATOMIC_SEQ_CST) != value)
        usleep(200);
}

/* Thread `slow` keeps the others waiting at the closing barrier. */
KEPT static double uneven(int threads, int slow, int milliseconds)
{
    double seconds = 0;
    int arrived = 0;
#pragma omp parallel num_threads(threads) /* uneven */
    if (omp_get_thread_num() == slow) {
        while (__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < threads - 1)
            usleep(200);
        seconds = nap(milliseconds);
    } else {
        __atomic_fetch_add(&arrived, 1, __ATOMIC_SEQ_CST);
    }
    return seconds;
}

static void closing(void)
{
    double worker = uneven(2, 0, 150), serial = nap(200), master = uneven(2, 1, 100);
    worker += uneven(2, 0, 150);
    printf("%f %f %f\n", master, worker, serial + nap(200));
}

static void shrinking(void)
{
    double waited = uneven(3, 0, 200);
    for (int i = 0; i < 40; i++)
        uneven(2, 0, 5);
    printf("%f\n", waited + uneven(3, 0, 100));
}

static void locks(void)
{
    double critical = 0, locked = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        omp_set_lock(&lock);
#pragma omp critical
        {
            set_flag(1);
            await_flag(2);
            critical = nap(200);
        }
        await_flag(3);
        locked = nap(300);
        omp_unset_lock(&lock);
    } else {
        await_flag(1);
        if (!omp_test_lock(&lock))
            nap(200);
        set_flag(2);
#pragma omp critical
        set_flag(3);
        omp_set_lock(&lock);
        omp_unset_lock(&lock);
    }
    printf("%f %f\n", critical, locked);
}

/* The worker runs the task at the closing barrier, and then waits there. */
static void late_task(void)
{
    double task = 0, waited = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task shared(task)
        {
            task = nap(250);
            set_flag(1);
        }
        await_flag(1);
        waited = nap(200);
    }
    printf("%f %f\n", task, waited);
}

static void *lead_team(void *seconds)
{
    *(double *)seconds += uneven(2, 0, 100);
    return NULL;
}

static void under_pthreads(void)
{
    double seconds = 0;
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, lead_team, &seconds);
        pthread_join(thread, NULL);
    }
    printf("%f\n", seconds);
}

/* libgomp cannot start a team in such a child, but a region of one thread works. */
static void forking(void)
{
    uneven(2, 0, 10);
    if (!fork()) {
        uneven(1, 0, 10);
        return;
    }
    int status;
    wait(&status);
    uneven(2, 0, 10);
    printf("%d\n", status);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"closing", closing},     {"shrinking", shrinking},           {"locks", locks},
        {"late_task", late_task}, {"under_pthreads", under_pthreads}, {"forking", forking}};
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (!strcmp(argv[1], scenarios[i].name))
            scenarios[i].run();
    return 0;
}
