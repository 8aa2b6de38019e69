/* The other point-to-point calls. */
#include "adapters/mpi/messages.h"

void mpi_after_matched_receive(struct mpi_call *call)
{
    mpi_received(call, (struct store_operation){.peer = STORE_NOBODY, .kind = STORE_OP_OTHER}, true,
                 MPI_ARG_COUNT);
}

static struct store_operation exchange_operation(const struct mpi_call *call,
                                                 enum store_operation_kind kind)
{
    const mpi_word *comm = mpi_last_argument(call) - 1;
    const mpi_word *peer = kind == STORE_OP_SEND ? &call->args[MPI_ARG_PEER] : comm - 2;
    return mpi_operation(kind, peer[0], peer[1], *comm);
}

void mpi_before_exchange(struct mpi_call *call)
{
    mpi_publish(call, 0, exchange_operation(call, STORE_OP_SEND));
    mpi_publish(call, 1, exchange_operation(call, STORE_OP_RECEIVE));
    mpi_watch_status(call);
}

void mpi_after_exchange(struct mpi_call *call)
{
    mpi_add_message(call, STORE_BYTES_SENT, mpi_sent_bytes(call));
    struct store_operation operation = exchange_operation(call, STORE_OP_RECEIVE);
    bool is_message = operation.peer != STORE_NOBODY;
    unsigned count_index = call->function->detail == MPI_ONE_BUFFER ? MPI_ARG_COUNT : 6;
    /* MPICH leaves the status of MPI_Isendrecv empty, so the buffer's size has to serve. */
    if (is_message && !mpi_is_blocking(call) && mpi.abi.kind == MPI_ABI_MPICH) {

        int64_t bytes = mpi_buffer_bytes(call, count_index);
        mpi_track(call, &(struct mpi_request){operation, .received = bytes,
                                              .yield = MPI_YIELDS_KNOWN_MESSAGE});
    } else {
        mpi_received(call, operation, is_message, count_index);
    }
}

void mpi_after_partitioned(struct mpi_call *call)
{
    const mpi_word *args = call->args + 1; /* past `partitions`, they are MPI_Send's */
    int64_t bytes = mpi_bytes((int)args[0] * (int64_t)args[MPI_ARG_COUNT], args[MPI_ARG_COUNT + 1]);
    struct mpi_request request = {mpi_operation(call->function->detail, args[MPI_ARG_PEER],
                                                args[MPI_ARG_TAG], args[MPI_ARG_COMM]),
                                  bytes, bytes, MPI_YIELDS_NOTHING};
    if (request.operation.kind == STORE_OP_RECEIVE && request.operation.peer != STORE_NOBODY)
        request.yield = MPI_YIELDS_KNOWN_MESSAGE;
    mpi_track(call, &request);
}

void mpi_before_probe(struct mpi_call *call)
{
    mpi_publish(call, 0,
                mpi_operation(STORE_OP_RECEIVE, call->args[0], call->args[1], call->args[2]));
}
