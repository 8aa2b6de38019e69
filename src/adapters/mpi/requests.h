/* Remembers each request from its creation to its completion, where some bytes become known. */
#pragma once

#include "adapters/mpi/call.h"

/* What a request adds to the call that completes it. */
enum mpi_yield {
    MPI_YIELDS_NOTHING,
    MPI_YIELDS_MESSAGE,       /* of the size in its status */
    MPI_YIELDS_KNOWN_MESSAGE, /* of `received` bytes */
    MPI_YIELDS_BYTES,         /* `sent` and `received` */
    MPI_YIELDS_READ,          /* the size in its status */
    MPI_YIELDS_WRITTEN,
};

struct mpi_request {
    struct store_operation operation;
    int64_t sent; /* for a persistent send, the message that each start adds */
    int64_t received;
    enum mpi_yield yield;
};

/* How many active requests may take long to finish. Not kept under MPI_THREAD_MULTIPLE. */
extern HIDDEN int mpi_large_requests;

/* polls.c: the calling thread skips no more of the polls that it had planned to. */
void mpi_time_next_polls(void);

/* Notes the request that the call has put in its last argument. */
void mpi_track_copy(struct mpi_call call, const struct mpi_request *request);

/* A call whose address is never taken can stay in registers. */
ALWAYS_INLINE void mpi_track(const struct mpi_call *call, const struct mpi_request *request)
{
    mpi_track_copy(*call, request);
}

/* Notes a request that yields nothing, so that it is not taken for its handle's last owner. */
void mpi_track_other(const struct mpi_call *call);

static inline void mpi_after_plain(const struct mpi_call *call)
{
    if (mpi_has(call, IMMEDIATE))
        mpi_track_other(call);
}
