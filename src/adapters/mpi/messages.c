/* Point-to-point calls. A message counts as sent where it starts, and as received where it ends. */
#include "adapters/mpi/requests.h"

/* Where MPI_Send and MPI_Recv have their arguments. */
enum { COUNT = 1, PEER = 3, TAG, COMM };

static struct store_operation plain_operation(const struct mpi_call *call,
                                              enum store_operation_kind kind)
{
    return mpi_operation(kind, call->args[PEER], call->args[TAG], call->args[COMM]);
}

/* -1 if there is no message. */
static int64_t sent_bytes(const struct mpi_call *call)
{
    return (int)call->args[PEER] == mpi.abi.proc_null ? -1 : mpi_buffer_bytes(call, COUNT);
}

static void received(const struct mpi_call *call, struct store_operation operation, bool is_message)
{
    if (!mpi_is_blocking(call))
        mpi_track(call, &(struct mpi_request){operation, .yield = is_message ? MPI_YIELDS_MESSAGE
                                                                             : MPI_YIELDS_NOTHING});
    else if (is_message)
        mpi_add_message(call, STORE_BYTES_RECEIVED, mpi_status_bytes(*mpi_last_argument(call)));
}

void mpi_before_send(struct mpi_call *call)
{
    mpi_publish(call, 0, plain_operation(call, STORE_OP_SEND));
}

void mpi_after_send(struct mpi_call *call)
{
    int64_t bytes = sent_bytes(call);
    if (!mpi_has(call, PERSISTENT))
        mpi_add_message(call, STORE_BYTES_SENT, bytes);
    if (!mpi_is_blocking(call))
        mpi_track(call, &(struct mpi_request){plain_operation(call, STORE_OP_SEND), .sent = bytes});
}

void mpi_before_receive(struct mpi_call *call)
{
    mpi_publish(call, 0, plain_operation(call, STORE_OP_RECEIVE));
    mpi_watch_status(call);
}

void mpi_after_receive(struct mpi_call *call)
{
    struct store_operation operation = plain_operation(call, STORE_OP_RECEIVE);
    received(call, operation, operation.peer != STORE_NOBODY);
}

void mpi_after_matched_receive(struct mpi_call *call)
{
    received(call, (struct store_operation){.peer = STORE_NOBODY, .kind = STORE_OP_OTHER}, true);
}

static struct store_operation exchange_operation(const struct mpi_call *call,
                                                 enum store_operation_kind kind)
{
    const mpi_word *comm = mpi_last_argument(call) - 1;
    const mpi_word *peer = kind == STORE_OP_SEND ? &call->args[PEER] : comm - 2;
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
    mpi_add_message(call, STORE_BYTES_SENT, sent_bytes(call));
    struct store_operation operation = exchange_operation(call, STORE_OP_RECEIVE);
    bool is_message = operation.peer != STORE_NOBODY;
    /* MPICH leaves the status of MPI_Isendrecv empty, so the buffer's size has to serve. */
    if (is_message && !mpi_is_blocking(call) && mpi.abi.kind == MPI_ABI_MPICH) {
        enum { RECEIVE_COUNT = 6 };
        int64_t bytes = mpi_buffer_bytes(
            call, call->function->detail == MPI_ONE_BUFFER ? COUNT : RECEIVE_COUNT);
        mpi_track(call, &(struct mpi_request){operation, .received = bytes,
                                              .yield = MPI_YIELDS_KNOWN_MESSAGE});
    } else {
        received(call, operation, is_message);
    }
}

void mpi_after_partitioned(struct mpi_call *call)
{
    const mpi_word *args = call->args + 1; /* past `partitions`, they are MPI_Send's */
    int64_t bytes = mpi_bytes((int)args[0] * (int64_t)args[COUNT], args[COUNT + 1]);
    struct mpi_request request = {
        mpi_operation(call->function->detail, args[PEER], args[TAG], args[COMM]), bytes, bytes,
        MPI_YIELDS_NOTHING};
    if (request.operation.kind == STORE_OP_RECEIVE && request.operation.peer != STORE_NOBODY)
        request.yield = MPI_YIELDS_KNOWN_MESSAGE;
    mpi_track(call, &request);
}

void mpi_before_probe(struct mpi_call *call)
{
    mpi_publish(call, 0,
                mpi_operation(STORE_OP_RECEIVE, call->args[0], call->args[1], call->args[2]));
}
