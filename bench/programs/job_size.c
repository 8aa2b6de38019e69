/* job_size CALLS KIND...: makes so many calls of each kind, in a job of an even number of ranks.
 *
 * The last rank prints a line for each kind, with a call's nanoseconds of CPU time and its steps in
 * pretend_mpi.c. Then it prints the kilobytes that are resident, without those of program files. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

extern long pretend_steps __attribute__((weak));

static int rank, size, *ones, *places, *byte_places, *out, *in;
static MPI_Datatype *types;

static void exchange(int apart)
{
    MPI_Sendrecv(out, 1, MPI_INT, (rank + apart) % size, 0, in, 1, MPI_INT,
                 (rank + size - apart) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void make_from_group(int first, int last, int stride)
{
    MPI_Group world, part;
    MPI_Comm made;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{first, last, stride}}, &part);
    MPI_Comm_create_group(MPI_COMM_WORLD, part, 0, &made);
    MPI_Comm_free(&made);
    MPI_Group_free(&part);
    MPI_Group_free(&world);
}

/* NOLINTBEGIN(misc-unused-parameters): all kinds have one signature */

static void self(long i)
{
    exchange(0);
}
static void neighbour(long i)
{
    exchange(1);
}
static void many_peers(long i)
{
    exchange((int)(i * 7919 % size));
}
static void allreduce(long i)
{
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}
static void alltoall(long i)
{
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD);
}
static void group_of_two(long i)
{
    make_from_group(rank & ~1, rank | 1, 1);
}
static void group_of_half(long i)
{
    make_from_group(rank % 2, size - 1, 2);
}

static void gatherv(long i)
{
    MPI_Gatherv(out, 1, MPI_INT, in, ones, places, MPI_INT, 0, MPI_COMM_WORLD);
}

static void alltoallv(long i)
{
    MPI_Alltoallv(out, ones, places, MPI_INT, in, ones, places, MPI_INT, MPI_COMM_WORLD);
}

static void alltoallw(long i)
{
    MPI_Alltoallw(out, ones, byte_places, types, in, ones, byte_places, types, MPI_COMM_WORLD);
}

static void duplicate(long i)
{
    MPI_Comm made;
    MPI_Comm_dup(MPI_COMM_WORLD, &made);
    MPI_Comm_free(&made);
}

static void split(long i)
{
    MPI_Comm made;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &made);
    MPI_Comm_free(&made);
}

/* NOLINTEND(misc-unused-parameters) */

#define KIND(name)  \
    {               \
#name, name \
    }
static const struct kind {
    const char *name;
    void (*call)(long i);
} kinds[] = {KIND(self),      KIND(neighbour), KIND(many_peers),   KIND(allreduce),
             KIND(alltoall),  KIND(gatherv),   KIND(alltoallv),    KIND(alltoallw),
             KIND(duplicate), KIND(split),     KIND(group_of_two), KIND(group_of_half)};

static double cpu_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static long steps(void)
{
    return &pretend_steps ? pretend_steps : 0;
}

/* The first call of a kind is left out, since a tool finds its way then. */
static void measure(const struct kind *kind, long calls)
{
    kind->call(0);
    long steps_before = steps();
    double start = cpu_nanoseconds();
    for (long i = 1; i <= calls; i++)
        kind->call(i);
    double each = (cpu_nanoseconds() - start) / (double)calls;
    if (rank == size - 1)
        printf("%s %.1f %ld\n", kind->name, each, (steps() - steps_before) / calls);
}

static long resident_kilobytes(void)
{
    long total = 0, kilobytes;
    int is_data = 0;
    char line[4096];
    FILE *mappings = fopen("/proc/self/smaps", "r");
    while (mappings && fgets(line, sizeof line, mappings)) {
        if (strchr(line, '-') && strchr(line, '-') < strchr(line, ' '))
            is_data = strstr(line, ".stave") != NULL;
        else if (sscanf(line, is_data ? "Rss: %ld" : "Anonymous: %ld", &kilobytes) == 1)
            total += kilobytes;
    }
    if (mappings)
        fclose(mappings);
    return total;
}

static void make_arguments(void)
{
    int **arrays[] = {&ones, &places, &byte_places, &out, &in};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        *arrays[i] = calloc((size_t)size, sizeof(int));
    types = calloc((size_t)size, sizeof(MPI_Datatype));
    for (int i = 0; i < size; i++) {
        ones[i] = 1;
        places[i] = i;
        byte_places[i] = i * (int)sizeof(int);
        types[i] = MPI_INT;
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    make_arguments();
    for (int word = 2; word < argc; word++)
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
            if (!strcmp(argv[word], kinds[i].name))
                measure(&kinds[i], atol(argv[1]));
    if (rank == size - 1)
        printf("resident %ld 0\n", resident_kilobytes());
    return MPI_Finalize();
}
