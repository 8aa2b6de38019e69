/* A PMPI tool that shares nothing with Stave. Each rank appends "name visits bytes" to the file
 * `counted`, with the bytes of point-to-point messages sent. */
#include <mpi.h>
#include <stdio.h>

static long bytes_of(int count, MPI_Datatype type)
{
    int size;
    PMPI_Type_size(type, &size);
    return (long)count * size;
}

#define CALLS(X)                                                                                  \
    X(Send, (const void *b, int n, MPI_Datatype t, int p, int g, MPI_Comm c), (b, n, t, p, g, c), \
      bytes_of(n, t))                                                                             \
    X(Isend, (const void *b, int n, MPI_Datatype t, int p, int g, MPI_Comm c, MPI_Request *r),    \
      (b, n, t, p, g, c, r), bytes_of(n, t))                                                      \
    X(Irecv, (void *b, int n, MPI_Datatype t, int p, int g, MPI_Comm c, MPI_Request *r),          \
      (b, n, t, p, g, c, r), 0)                                                                   \
    X(Sendrecv,                                                                                   \
      (const void *b, int n, MPI_Datatype t, int p, int g, void *b2, int n2, MPI_Datatype t2,     \
       int p2, int g2, MPI_Comm c, MPI_Status *s),                                                \
      (b, n, t, p, g, b2, n2, t2, p2, g2, c, s), bytes_of(n, t))                                  \
    X(Sendrecv_replace,                                                                           \
      (void *b, int n, MPI_Datatype t, int p, int g, int p2, int g2, MPI_Comm c, MPI_Status *s),  \
      (b, n, t, p, g, p2, g2, c, s), bytes_of(n, t))                                              \
    X(Wait, (MPI_Request * r, MPI_Status * s), (r, s), 0)                                         \
    X(Testany, (int n, MPI_Request *r, int *i, int *f, MPI_Status *s), (n, r, i, f, s), 0)        \
    X(Barrier, (MPI_Comm c), (c), 0)                                                              \
    X(Bcast, (void *b, int n, MPI_Datatype t, int p, MPI_Comm c), (b, n, t, p, c), 0)             \
    X(Allreduce, (const void *b, void *b2, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c),          \
      (b, b2, n, t, o, c), 0)

#define WRAP(name, parameters, arguments, bytes) \
    static long visits_##name, bytes_##name;     \
    int MPI_##name parameters                    \
    {                                            \
        visits_##name++;                         \
        bytes_##name += bytes;                   \
        return PMPI_##name arguments;            \
    }
CALLS(WRAP)

int MPI_Finalize(void)
{
    FILE *file = fopen("counted", "a");
#define PRINT(name, ...) fprintf(file, "MPI_" #name " %ld %ld\n", visits_##name, bytes_##name);
    CALLS(PRINT)
    fclose(file);
    return PMPI_Finalize();
}
