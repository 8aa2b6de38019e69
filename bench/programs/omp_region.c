/* Prints the nanoseconds that an empty parallel region on two threads takes: the median of many
 * short batches, so that a preempted one does not count. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_BATCHES = 2001, REGIONS = 100, MOST_SECONDS = 2 };

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    static double seconds[MOST_BATCHES];
    size_t batches = 0;
    double deadline = omp_get_wtime() + MOST_SECONDS;
    while (!batches || (batches < MOST_BATCHES && omp_get_wtime() < deadline)) {
        double start = omp_get_wtime();
        for (int i = 0; i < REGIONS; i++) {
#pragma omp parallel num_threads(2)
            __asm__ volatile("");
        }
        seconds[batches++] = omp_get_wtime() - start;
    }
    qsort(seconds, batches, sizeof *seconds, by_value);
    printf("%.1f\n", 1e9 * seconds[batches / 2] / REGIONS);
    return 0;
}
