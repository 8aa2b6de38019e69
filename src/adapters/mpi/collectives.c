/* The bytes of collectives, counted as Score-P does: as if each block went straight to each rank
 * that needs it, the rank's own included unless it works in place. */
#include "adapters/mpi/communicators.h"
#include "adapters/mpi/requests.h"

enum pattern { NO_DATA, ALL_TO_ONE, ONE_TO_ALL, ALL_TO_ALL, REDUCE_SCATTER, SCAN, EXCLUSIVE_SCAN };
enum layout { SAME, COUNTS, COUNTS_AND_TYPES }; /* what differs from peer to peer */
enum { NONE = 0xff };

/* The positions of the arguments that describe what is sent, or what is received. */
struct side {
    uint8_t count, type, layout;
};

static const struct shape {
    uint8_t pattern;
    uint8_t in_place; /* the buffer that may be MPI_IN_PLACE */
    struct side send, receive;
    uint8_t comm; /* a root comes just before it */
} shapes[] = {
    [STORE_BARRIER] = {NO_DATA, NONE, {0}, {0}, 0},
    [STORE_BCAST] = {ONE_TO_ALL, NONE, {1, 2, SAME}, {1, 2, SAME}, 4},
    [STORE_GATHER] = {ALL_TO_ONE, 0, {1, 2, SAME}, {4, 5, SAME}, 7},
    [STORE_GATHERV] = {ALL_TO_ONE, 0, {1, 2, SAME}, {4, 6, COUNTS}, 8},
    [STORE_SCATTER] = {ONE_TO_ALL, 3, {1, 2, SAME}, {4, 5, SAME}, 7},
    [STORE_SCATTERV] = {ONE_TO_ALL, 4, {1, 3, COUNTS}, {5, 6, SAME}, 8},
    [STORE_REDUCE] = {ALL_TO_ONE, 0, {2, 3, SAME}, {2, 3, SAME}, 6},
    [STORE_ALLREDUCE] = {ALL_TO_ALL, 0, {2, 3, SAME}, {2, 3, SAME}, 5},
    [STORE_ALLGATHER] = {ALL_TO_ALL, 0, {1, 2, SAME}, {4, 5, SAME}, 6},
    [STORE_ALLGATHERV] = {ALL_TO_ALL, 0, {1, 2, SAME}, {4, 6, COUNTS}, 7},
    [STORE_ALLTOALL] = {ALL_TO_ALL, 0, {1, 2, SAME}, {4, 5, SAME}, 6},
    [STORE_ALLTOALLV] = {ALL_TO_ALL, 0, {1, 3, COUNTS}, {5, 7, COUNTS}, 8},
    [STORE_ALLTOALLW] = {ALL_TO_ALL, 0, {1, 3, COUNTS_AND_TYPES}, {5, 7, COUNTS_AND_TYPES}, 8},
    [STORE_REDUCE_SCATTER] = {REDUCE_SCATTER, 0, {2, 3, COUNTS}, {2, 3, COUNTS}, 5},
    [STORE_REDUCE_SCATTER_BLOCK] = {REDUCE_SCATTER, 0, {2, 3, SAME}, {2, 3, SAME}, 5},
    [STORE_SCAN] = {SCAN, 0, {2, 3, SAME}, {2, 3, SAME}, 5},
    [STORE_EXSCAN] = {EXCLUSIVE_SCAN, 0, {2, 3, SAME}, {2, 3, SAME}, 5},
};

struct traffic {
    int64_t sent, received;
};

struct members {
    int rank, size, peers; /* peers: the remote size of an inter-communicator, else the size */
    bool inter, in_place;
};

static int64_t elements_for(mpi_word counts, bool is_large, int first, int end)
{
    int64_t total = 0;
    for (int i = first; is_large && i < end; i++)
        total += ((const int64_t *)counts)[i];
    for (int i = first; !is_large && i < end; i++)
        total += ((const int *)counts)[i];
    return total;
}

/* The bytes of the blocks for `count` peers from `first` on. */
static int64_t blocks(const struct mpi_call *call, struct side side, int first, int count)
{
    mpi_word counts = call->args[side.count], types = call->args[side.type];
    if (side.layout == SAME)
        return mpi_bytes(count * mpi_count_argument(call, side.count), types);
    if (side.layout == COUNTS)
        return mpi_bytes(elements_for(counts, mpi_has(call, LARGE), first, first + count), types);
    /* The library is asked once for all the neighbours that have one type. */
    int64_t total = 0;
    for (int from = first, until = first; from < first + count; from = until) {
        mpi_word type = mpi_handle_at(types, (size_t)from);
        while (until < first + count && mpi_handle_at(types, (size_t)until) == type)
            until++;
        total += mpi_bytes(elements_for(counts, mpi_has(call, LARGE), from, until), type);
    }
    return total;
}

/* As for a gather; a scatter is its mirror image. Only the root's `many` arguments are valid. */
static struct traffic rooted(const struct mpi_call *call, struct side one, struct side many,
                             const struct members *members, int root)
{
    if (members->inter ? root == mpi.abi.root : root == members->rank) {
        int64_t all = blocks(call, many, 0, members->peers);
        int64_t own = members->inter ? 0 : blocks(call, many, members->rank, 1);
        return members->in_place ? (struct traffic){0, all - own} : (struct traffic){own, all};
    }
    return (struct traffic){root == mpi.abi.proc_null ? 0 : blocks(call, one, 0, 1), 0};
}

static struct traffic all_to_all(const struct mpi_call *call, const struct shape *shape,
                                 const struct members *members)
{
    int64_t all = blocks(call, shape->receive, 0, members->peers);
    if (!members->in_place)
        return (struct traffic){blocks(call, shape->send, 0, members->peers), all};
    int64_t own = blocks(call, shape->receive, members->rank, 1);
    return (struct traffic){shape->send.layout == SAME ? (members->peers - 1) * own : all - own,
                            all - own};
}

static struct traffic traffic_of(const struct mpi_call *call, const struct shape *shape)
{
    mpi_word comm = call->args[shape->comm];
    int inter = 0;
    struct members members = {.in_place = shape->in_place != NONE &&
                                          call->args[shape->in_place] == mpi.abi.in_place};
    mpi.Comm_rank(comm, &members.rank);
    mpi.Comm_size(comm, &members.size);
    mpi.Comm_test_inter(comm, &inter);
    members.inter = inter;
    members.peers = members.size;
    if (inter)
        mpi.Comm_remote_size(comm, &members.peers);

    int root = (int)call->args[shape->comm - 1];
    switch (shape->pattern) {
    case ALL_TO_ONE:
        return rooted(call, shape->send, shape->receive, &members, root);
    case ONE_TO_ALL: {
        struct traffic mirrored = rooted(call, shape->receive, shape->send, &members, root);
        return (struct traffic){mirrored.received, mirrored.sent};
    }
    case ALL_TO_ALL:
        return all_to_all(call, shape, &members);
    case REDUCE_SCATTER: {
        int64_t own = blocks(call, shape->receive, members.rank, 1);
        int senders = shape->receive.layout == SAME ? members.size : members.peers;
        return (struct traffic){blocks(call, shape->send, 0, members.size) - members.in_place * own,
                                (senders - members.in_place) * own};
    }
    default: {
        int64_t block = blocks(call, shape->send, 0, 1);
        int self = shape->pattern == SCAN && !members.in_place;
        return (struct traffic){(members.size - members.rank - 1 + self) * block,
                                (members.rank + self) * block};
    }
    }
}

static bool has_root(const struct shape *shape)
{
    return shape->pattern == ALL_TO_ONE || shape->pattern == ONE_TO_ALL;
}

static struct store_operation operation_of(const struct mpi_call *call)
{
    const struct shape *shape = &shapes[call->function->detail];
    return mpi_operation(STORE_OP_COLLECTIVE,
                         has_root(shape) ? call->args[shape->comm - 1] : (mpi_word)-1, 0,
                         call->args[shape->comm]);
}

static int stored_root(const struct mpi_call *call, const struct shape *shape)
{
    if (!has_root(shape))
        return STORE_ROOT_NONE;
    int root = (int)call->args[shape->comm - 1];
    return root >= 0 ? root : root == mpi.abi.root ? STORE_ROOT_SELF : STORE_ROOT_THIS_SIDE;
}

/* As in Score-P, the bytes of a request count in the call that completes it. */
static void count_traffic(const struct mpi_call *call, struct traffic traffic)
{
    if (mpi_is_blocking(call)) {
        mpi_add_bytes(call, STORE_BYTES_SENT, traffic.sent);
        mpi_add_bytes(call, STORE_BYTES_RECEIVED, traffic.received);
        if (!call->traced)
            return;
    }
    const struct shape *shape = &shapes[call->function->detail];
    struct mpi_request request = {operation_of(call),
                                  .sent = traffic.sent,
                                  .received = traffic.received,
                                  .yield = MPI_YIELDS_BYTES,
                                  .ending = MPI_ENDS_COLLECTIVE,
                                  .collective = call->function->detail};
    if (call->function->family == MPI_FAMILY_NEIGHBOURS)
        request.collective |= STORE_AMONG_NEIGHBOURS;
    request.operation.tag = stored_root(call, shape);
    request.communicator = mpi_traced_communicator(call, call->args[shape->comm]);
    if (mpi_is_blocking(call))
        mpi_trace_collective(call, &request, 0);
    else
        mpi_track(call, &request);
}

void mpi_before_collective(struct mpi_call *call)
{
    mpi_publish(call, 0, operation_of(call));
}

void mpi_announce_collective(struct mpi_call *call)
{
    if (mpi_has(call, PERSISTENT))
        return;
    mpi_number_request(call);
    MPI_EVENT(call, STORE_EVENT_COLLECTIVE_BEGIN, call->request);
}

void mpi_after_collective(struct mpi_call *call)
{
    const struct shape *shape = &shapes[call->function->detail];
    count_traffic(call, shape->pattern == NO_DATA ? (struct traffic){0} : traffic_of(call, shape));
}

/* Each dimension has two neighbours, but those beyond an open edge move nothing. */
static struct traffic cartesian_traffic(const struct mpi_call *call, const struct shape *shape)
{
    struct traffic traffic = {0};
    int dimensions = 0;
    mpi.Cartdim_get(call->args[shape->comm], &dimensions);
    for (int dimension = 0; dimension < dimensions; dimension++) {
        int neighbours[2];
        mpi.Cart_shift(call->args[shape->comm], dimension, 1, &neighbours[0], &neighbours[1]);
        for (int side = 0; side < 2; side++) {
            if (neighbours[side] == mpi.abi.proc_null)
                continue;
            traffic.sent += blocks(call, shape->send, 2 * dimension + side, 1);
            traffic.received += blocks(call, shape->receive, 2 * dimension + side, 1);
        }
    }
    return traffic;
}

void mpi_after_neighbours(struct mpi_call *call)
{
    const struct shape *shape = &shapes[call->function->detail];
    mpi_word comm = call->args[shape->comm];
    int topology = 0, in = 0, out = 0, rank = 0, weighted = 0;
    mpi.Topo_test(comm, &topology);
    if (topology == mpi.abi.cartesian) {
        count_traffic(call, cartesian_traffic(call, shape));
        return;
    }
    if (topology == mpi.abi.graph) {
        mpi.Comm_rank(comm, &rank);
        mpi.Graph_neighbors_count(comm, rank, &in);
        out = in;
    } else if (topology == mpi.abi.distributed_graph) {
        mpi.Dist_graph_neighbors_count(comm, &in, &out, &weighted);
    }
    count_traffic(call, (struct traffic){blocks(call, shape->send, 0, out),
                                         blocks(call, shape->receive, 0, in)});
}
