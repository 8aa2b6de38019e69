/* Prints the nanoseconds that an empty parallel region on two threads takes: the median of many
 * short batches, so that a preempted one does not count. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 401, REGIONS = 500 };

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    static double seconds[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = omp_get_wtime();
        for (int i = 0; i < REGIONS; i++) {
#pragma omp parallel num_threads(2)
            __asm__ volatile("");
        }
        seconds[batch] = omp_get_wtime() - start;
    }
    qsort(seconds, BATCHES, sizeof *seconds, by_value);
    printf("%.1f\n", 1e9 * seconds[BATCHES / 2] / REGIONS);
    return 0;
}
