/* A serial program that would use MPI if it were there. */
#include <stdio.h>

int MPI_Initialized(int *flag) __attribute__((weak));
int MPI_Finalized(int *flag) __attribute__((weak));

int main(void)
{
    int started = MPI_Initialized != NULL, stopped = MPI_Finalized != NULL;
    if (started && stopped && (MPI_Initialized(&started) || MPI_Finalized(&stopped)))
        return 1;
    printf("%d %d\n", started, stopped);
    return 0;
}
