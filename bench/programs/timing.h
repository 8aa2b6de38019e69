/* Shared by the benchmark programs. */
#pragma once

#include <stdlib.h>
#include <time.h>

#define UNPROBED __attribute__((no_instrument_function))

UNPROBED static inline double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

UNPROBED static inline int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The median of many short batches is not moved by the few that were interrupted. */
UNPROBED static inline double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return values[count / 2];
}
