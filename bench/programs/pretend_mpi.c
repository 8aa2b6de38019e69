/* Stands in for Open MPI and its OpenSHMEM in one process, which it tells that it is the last rank
 * of PRETEND_SIZE. Nothing is sent, and no call of the program's costs more in a larger job.
 *
 * `pretend_steps` counts the work that Open MPI would do for a tool's questions, which come by the
 * PMPI names: one step for a call, and one for each member that it would look at. */
#include <openmpi/mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(misc-unused-parameters): a pretended call needs few of them */

long pretend_steps;

struct ompi_group_t {
    int first, size, stride; /* in the world */
};

struct ompi_communicator_t {
    struct ompi_group_t group;
};

struct ompi_predefined_communicator_t {
    struct ompi_communicator_t communicator;
} ompi_mpi_comm_world, ompi_mpi_comm_self, ompi_mpi_comm_null;

struct ompi_predefined_datatype_t {
    char unused;
} ompi_mpi_int;

struct ompi_predefined_op_t {
    char unused;
} ompi_mpi_op_sum;

static int own_rank;

static int position_of(const struct ompi_group_t *group, int rank)
{
    int apart = rank - group->first, position = apart / group->stride;
    return apart % group->stride || position < 0 || position >= group->size ? MPI_UNDEFINED
                                                                            : position;
}

static void *copy_of(struct ompi_group_t group)
{
    return memcpy(malloc(sizeof group), &group, sizeof group);
}

/* The ranks must be evenly spaced. */
static struct ompi_group_t part_of(MPI_Group group, int first, int size, int stride)
{
    return (struct ompi_group_t){group->first + first * group->stride, size,
                                 stride * group->stride};
}

int PMPI_Init(int *argc, char ***argv)
{
    const char *given = getenv("PRETEND_SIZE");
    int size = given ? atoi(given) : 2;
    own_rank = size - 1;
    ompi_mpi_comm_world.communicator.group = (struct ompi_group_t){0, size, 1};
    ompi_mpi_comm_self.communicator.group = (struct ompi_group_t){own_rank, 1, 1};
    return 0;
}
__typeof__(PMPI_Init) MPI_Init __attribute__((alias("PMPI_Init")));

#define CALL(name, parameters, ...) \
    int MPI_##name parameters       \
    {                               \
        __VA_ARGS__;                \
        return 0;                   \
    }
#define QUESTION(name, parameters, ...) \
    int PMPI_##name parameters          \
    {                                   \
        pretend_steps++;                \
        __VA_ARGS__;                    \
        return 0;                       \
    }
#define BOTH(...) CALL(__VA_ARGS__) QUESTION(__VA_ARGS__)
#define UNASKED(name, ...) QUESTION(name, (__VA_ARGS__), abort())

// clang-format off
BOTH(Comm_rank, (MPI_Comm comm, int *rank), *rank = position_of(&comm->group, own_rank))
BOTH(Comm_size, (MPI_Comm comm, int *size), *size = comm->group.size)
BOTH(Comm_group, (MPI_Comm comm, MPI_Group *group), *group = copy_of(comm->group))
BOTH(Group_free, (MPI_Group *group), free(*group))
QUESTION(Initialized, (int *flag), *flag = true)
QUESTION(Query_thread, (int *level), *level = MPI_THREAD_SINGLE)
QUESTION(Get_library_version, (char *text, int *length), *length = sprintf(text, "a stand-in"))
QUESTION(Type_size_x, (MPI_Datatype type, MPI_Count *size), *size = sizeof(int))
QUESTION(Comm_test_inter, (MPI_Comm comm, int *flag), *flag = false)
QUESTION(Topo_test, (MPI_Comm comm, int *kind), *kind = MPI_UNDEFINED)
QUESTION(Group_rank, (MPI_Group group, int *rank), *rank = position_of(group, own_rank))
QUESTION(Group_size, (MPI_Group group, int *size), *size = group->size)
QUESTION(Group_incl, (MPI_Group group, int count, const int ranks[], MPI_Group *made),
         pretend_steps += count;
         *made = copy_of(part_of(group, ranks[0], count, count > 1 ? ranks[1] - ranks[0] : 1)))
QUESTION(Group_translate_ranks,
         (MPI_Group from, int count, const int ranks[], MPI_Group to, int places[]),
         for (int i = 0; i < count; i++) {
             places[i] = position_of(to, from->first + ranks[i] * from->stride);
             pretend_steps += places[i] < 0 ? to->size : places[i] + 1;
         })
UNASKED(Get_elements_x, const MPI_Status *status, MPI_Datatype type, MPI_Count *count)
UNASKED(Test_cancelled, const MPI_Status *status, int *flag)
UNASKED(Comm_remote_size, MPI_Comm comm, int *size)
UNASKED(Comm_remote_group, MPI_Comm comm, MPI_Group *group)
UNASKED(Cartdim_get, MPI_Comm comm, int *dimensions)
UNASKED(Cart_shift, MPI_Comm comm, int dimension, int step, int *source, int *target)
UNASKED(Cart_get, MPI_Comm comm, int room, int sizes[], int periodic[], int place[])
UNASKED(Request_get_status, MPI_Request request, int *flag, MPI_Status *status)
UNASKED(Graph_neighbors, MPI_Comm comm, int rank, int room, int neighbours[])
UNASKED(Graph_neighbors_count, MPI_Comm comm, int rank, int *count)
UNASKED(Dist_graph_neighbors, MPI_Comm comm, int in, int a[], int b[], int out, int c[], int d[])
UNASKED(Dist_graph_neighbors_count, MPI_Comm comm, int *in, int *out, int *weighted)

CALL(Finalize, (void))
CALL(Sendrecv, (const void *out, int count, MPI_Datatype type, int to, int tag, void *in, int room,
                MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status *status),
     if (status) *status = (MPI_Status){from, in_tag, ._ucount = room * sizeof(int)})
CALL(Allreduce, (const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm))
CALL(Alltoall, (const void *out, int count, MPI_Datatype type, void *in, int room,
                MPI_Datatype in_type, MPI_Comm comm))
CALL(Gatherv, (const void *out, int count, MPI_Datatype type, void *in, const int counts[],
               const int places[], MPI_Datatype in_type, int root, MPI_Comm comm))
CALL(Alltoallv, (const void *out, const int counts[], const int places[], MPI_Datatype type,
                 void *in, const int in_counts[], const int in_places[], MPI_Datatype in_type,
                 MPI_Comm comm))
CALL(Alltoallw, (const void *out, const int counts[], const int places[],
                 const MPI_Datatype types[], void *in, const int in_counts[],
                 const int in_places[], const MPI_Datatype in_types[], MPI_Comm comm))
CALL(Comm_dup, (MPI_Comm comm, MPI_Comm *made), *made = copy_of(comm->group))
/* Into the odd and the even ranks. */
CALL(Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm *made),
     *made = copy_of(part_of(&comm->group, colour, comm->group.size / 2, 2)))
CALL(Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made),
     *made = copy_of(*group))
CALL(Comm_free, (MPI_Comm *comm), free(*comm))
CALL(Group_range_incl, (MPI_Group group, int count, int ranges[][3], MPI_Group *made),
     *made = copy_of(part_of(group, ranges[0][0], (ranges[0][1] - ranges[0][0]) / ranges[0][2] + 1,
                             ranges[0][2])))

void shmem_init(void) { PMPI_Init(NULL, NULL); }
void shmem_finalize(void) {}
void shmem_quiet(void) {}
int shmem_my_pe(void) { return own_rank; }
int shmem_n_pes(void) { return own_rank + 1; }
void shmem_int_p(int *target, int value, int pe) {}
// clang-format on

/* NOLINTEND(misc-unused-parameters) */
