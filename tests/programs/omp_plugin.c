/* A library whose result is 3 only if all its OpenMP calls reach the same runtime. */
#include <omp.h>

int thread_mask(void)
{
    int mask = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp critical
        mask |= 1 << omp_get_thread_num();
#pragma omp barrier
    }
    return mask;
}
