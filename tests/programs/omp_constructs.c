/* Every kind of construct, a known number of times. It prints what they computed. */
#include <omp.h>
#include <stdio.h>

#define KEPT __attribute__((noinline))

static long total;
static volatile unsigned long long huge = 1ULL << 63;

KEPT static void add(long amount)
{
    __atomic_fetch_add(&total, amount, __ATOMIC_SEQ_CST);
}

KEPT static void sharing(void)
{
    long sum = 0, order = 0;
#pragma omp parallel num_threads(2) /* sharing */
    {
#pragma omp for schedule(dynamic) /* dynamic */
        for (int i = 0; i < 10; i++)
            add(i);
#pragma omp for schedule(guided) nowait
        for (unsigned long long i = huge; i < huge + 10; i++)
            add(1);
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < 6; i++) {
#pragma omp ordered
            order = 10 * order + i;
        }
#pragma omp sections
        {
            add(100);
#pragma omp section
            add(200);
        }
        int copied;
#pragma omp single copyprivate(copied)
        copied = 7;
#pragma omp critical(named) /* critical */
        sum += copied;
#pragma omp barrier /* barrier */
        add(1);
    }
    printf("%ld %ld\n", sum, order);
}

KEPT static void combined(void)
{
#pragma omp parallel for schedule(dynamic, 3) num_threads(2)
    for (int i = 0; i < 20; i++)
        add(i);
#pragma omp parallel if (total < 0)
    add(1);
}

KEPT static void nested(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) /* outer */
    {
#pragma omp parallel num_threads(3) /* inner */
        add(1);
        add(1);
    }
    add(1); /* after a tail call, the region would belong to main */
}

static long fibonacci(int n)
{
    long a, b;
    if (n < 2)
        return n;
#pragma omp task shared(a) /* first task */
    a = fibonacci(n - 1);
#pragma omp task shared(b) untied /* untied */
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

KEPT static void recursive(void)
{
#pragma omp parallel num_threads(2) /* recursive */
#pragma omp single
    printf("%ld\n", fibonacci(12));
    add(1);
}

KEPT static void reductions(void)
{
    long sum = 0, looped = 0;
#pragma omp parallel num_threads(2) reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 21;
#pragma omp single
#pragma omp taskloop num_tasks(4) reduction(+ : looped)
        for (int i = 0; i < 100; i++)
            looped += i;
    }
    printf("%ld %ld\n", sum, looped);
}

KEPT static void cancelled(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 100; i++) {
#pragma omp cancel for
        }
#pragma omp cancel parallel
#pragma omp barrier
    }
    add(1);
}

KEPT static void free_locks(void)
{
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    omp_set_nest_lock(&lock);
    omp_set_nest_lock(&lock);
    printf("%d\n", omp_test_nest_lock(&lock));
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        sharing();
    combined();
    nested();
    recursive();
    reductions();
    cancelled();
    free_locks();
    printf("%ld\n", total);
    return 0;
}
