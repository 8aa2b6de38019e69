/* What compilers before GCC 4.9 emit, and locks of OpenMP 2.5, whose layout differs. */
#include <stdio.h>

void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

__asm__(".symver old_init, omp_init_nest_lock@OMP_1.0");
__asm__(".symver old_set, omp_set_nest_lock@OMP_1.0");
__asm__(".symver old_test, omp_test_nest_lock@OMP_1.0");
void old_init(void *lock), old_set(void *lock);
int old_test(void *lock);

__attribute__((noinline)) static void body(void *count)
{
    __atomic_fetch_add((int *)count, 1, __ATOMIC_SEQ_CST);
}

int main(void)
{
    int count = 0;
    GOMP_parallel_start(body, &count, 2);
    body(&count);
    GOMP_parallel_end();
    long lock_and_guard[2] = {0, 12345};
    old_init(lock_and_guard);
    old_set(lock_and_guard);
    printf("%d %d %ld\n", count, old_test(lock_and_guard), lock_and_guard[1]);
    return 0;
}
