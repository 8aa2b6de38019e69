/* With -DLIBRARY, a serial stand-in for MPI as some programs ship; else a program that uses it. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Comm_size(int comm, int *size);

#ifdef LIBRARY
int MPI_Init(int *argc, char ***argv)
{
    return !argc || !argv;
}

int MPI_Comm_size(int comm, int *size)
{
    *size = comm + 1;
    return 0;
}
#else
int main(int argc, char **argv)
{
    int size = 0, status = MPI_Init(&argc, &argv);
    for (int i = 0; i < 3; i++)
        status |= MPI_Comm_size(41, &size);
    printf("size %d\n", size);
    return status;
}
#endif
