/* Plain sends and receives, inline for the sake of the ping-pong. A message counts as sent where it
 * starts, and as received where it ends. */
#pragma once

#include "adapters/mpi/requests.h"

/* Where MPI_Send and MPI_Recv have their arguments. */
enum { MPI_ARG_COUNT = 1, MPI_ARG_PEER = 3, MPI_ARG_TAG, MPI_ARG_COMM };

ALWAYS_INLINE struct store_operation mpi_plain_operation(const struct mpi_call *call,
                                                         enum store_operation_kind kind)
{
    return mpi_operation(kind, call->args[MPI_ARG_PEER], call->args[MPI_ARG_TAG],
                         call->args[MPI_ARG_COMM]);
}

/* -1 if there is no message. */
ALWAYS_INLINE int64_t mpi_sent_bytes(const struct mpi_call *call)
{
    return (int)call->args[MPI_ARG_PEER] == mpi.abi.proc_null
               ? -1
               : mpi_buffer_bytes(call, MPI_ARG_COUNT);
}

/* `count_index` is the position of the receive buffer's count. */
ALWAYS_INLINE void mpi_received(const struct mpi_call *call, struct store_operation operation,
                                bool is_message, unsigned count_index)
{
    if (!mpi_is_blocking(call))
        mpi_track(call,
                  &(struct mpi_request){operation, 0, mpi_buffer_bytes(call, count_index),
                                        is_message ? MPI_YIELDS_MESSAGE : MPI_YIELDS_NOTHING});
    else if (is_message)
        mpi_add_message(call, STORE_BYTES_RECEIVED, mpi_status_message(*mpi_last_argument(call)));
}

ALWAYS_INLINE void mpi_before_send(struct mpi_call *call)
{
    mpi_publish(call, 0, mpi_plain_operation(call, STORE_OP_SEND));
}

ALWAYS_INLINE void mpi_after_send(struct mpi_call *call)
{
    int64_t bytes = mpi_sent_bytes(call);
    if (!mpi_has(call, PERSISTENT))
        mpi_add_message(call, STORE_BYTES_SENT, bytes);
    if (!mpi_is_blocking(call))
        mpi_track(call,
                  &(struct mpi_request){mpi_plain_operation(call, STORE_OP_SEND), .sent = bytes});
}

ALWAYS_INLINE void mpi_before_receive(struct mpi_call *call)
{
    mpi_publish(call, 0, mpi_plain_operation(call, STORE_OP_RECEIVE));
    mpi_watch_status(call);
}

ALWAYS_INLINE void mpi_after_receive(struct mpi_call *call)
{
    struct store_operation operation = mpi_plain_operation(call, STORE_OP_RECEIVE);
    mpi_received(call, operation, operation.peer != STORE_NOBODY, MPI_ARG_COUNT);
}
