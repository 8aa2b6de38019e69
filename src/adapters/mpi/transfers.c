/* One-sided and file transfers. */
#include "adapters/mpi/requests.h"

void mpi_after_one_sided(struct mpi_call *call)
{
    static const unsigned target_argument[] = {[MPI_MOVES_PUT] = 3,
                                               [MPI_MOVES_GET] = 3,
                                               [MPI_MOVES_GET_ACCUMULATE] = 6,
                                               [MPI_MOVES_FETCH] = 3,
                                               [MPI_MOVES_SWAP] = 4};
    const mpi_word *args = call->args;
    if (mpi_has(call, IMMEDIATE))
        mpi_track_other(call);
    if ((int)args[target_argument[call->function->detail]] == mpi.abi.proc_null)
        return;
    int64_t sent = 0, received = 0;
    switch (call->function->detail) {
    case MPI_MOVES_PUT:
        sent = mpi_buffer_bytes(call, 1);
        break;
    case MPI_MOVES_GET:
        received = mpi_buffer_bytes(call, 1);
        break;
    case MPI_MOVES_GET_ACCUMULATE:
        sent = mpi_handle(args[10]) == mpi.abi.no_op ? 0 : mpi_buffer_bytes(call, 1);
        received = mpi_buffer_bytes(call, 4);
        break;
    case MPI_MOVES_FETCH:
        received = mpi_bytes(1, args[2]);
        sent = mpi_handle(args[5]) == mpi.abi.no_op ? 0 : received;
        break;
    default: /* the new value and the one to compare with */
        received = mpi_bytes(1, args[3]);
        sent = 2 * received;
    }
    mpi_add_bytes(call, STORE_BYTES_SENT, sent);
    mpi_add_bytes(call, STORE_BYTES_RECEIVED, received);
}

void mpi_after_file(struct mpi_call *call)
{
    uint32_t metric = call->function->detail;
    if (mpi_is_blocking(call)) {
        mpi_add_bytes(call, metric, mpi_status_bytes(*mpi_last_argument(call)));
        return;
    }
    mpi_track(call,
              &(struct mpi_request){.operation = {.peer = STORE_NOBODY, .kind = STORE_OP_OTHER},
                                    .yield = metric == STORE_BYTES_READ ? MPI_YIELDS_READ
                                                                        : MPI_YIELDS_WRITTEN});
}
