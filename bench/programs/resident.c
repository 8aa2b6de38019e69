/* Computes until it has had 50 ms of CPU time, so that sampling has begun. Then prints the
 * megabytes that this process, or rank 0, has resident, and the monotonic clock. */
#include "timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

int main(void)
{
    int rank = 0;
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    while (clock() < CLOCKS_PER_SEC / 20)
        for (volatile int i = 0; i < 10000; i++)
            continue;
    char line[256];
    FILE *memory = fopen("/proc/self/smaps_rollup", "r");
    while (memory && rank == 0 && fgets(line, sizeof line, memory))
        if (!strncmp(line, "Rss:", 4))
            printf("%.3f\n", strtod(line + 4, NULL) * 1024 / 1e6);
    printf("at %.0f\n", now_ns());
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return !memory;
}
