/* Two ranks. Each function is one case; test_mpi_messages.py has what it must count. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { ROOM = 100, MANY = 3000 };

static int rank, other, out[ROOM], in[MANY];
/* Not the constant itself, whose size GCC checks. */
static MPI_Status *ignore_all;

static void require(int condition)
{
    if (!condition)
        abort();
}

static void blocking_modes(void)
{
    if (rank == 0) {
        MPI_Send(out, 1, MPI_INT, 1, 0, WORLD);
        MPI_Ssend(out, 2, MPI_INT, 1, 0, WORLD);
        MPI_Bsend(out, 3, MPI_INT, 1, 0, WORLD);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    }
    for (int i = 0; rank == 1 && i < 4; i++)
        MPI_Recv(in, ROOM, MPI_INT, 0, 0, WORLD, IGNORE);
}

static void immediate_modes(void)
{
    MPI_Request requests[5];
    for (int i = 0; rank == 1 && i < 5; i++)
        MPI_Irecv(in + i * ROOM, ROOM, MPI_INT, 0, i, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Isend(out, 1, MPI_INT, 1, 0, WORLD, &requests[0]);
        MPI_Issend(out, 2, MPI_INT, 1, 1, WORLD, &requests[1]);
        MPI_Ibsend(out, 3, MPI_INT, 1, 2, WORLD, &requests[2]);
        MPI_Irsend(out, 4, MPI_INT, 1, 3, WORLD, &requests[3]);
        MPI_Rsend(out, 5, MPI_INT, 1, 4, WORLD);
        requests[4] = MPI_REQUEST_NULL;
    }
    MPI_Waitall(5, requests, ignore_all);
}

static void wildcards(void)
{
    MPI_Status status;
    int count;
    if (rank == 0) {
        MPI_Send(out, 7, MPI_INT, 1, 42, WORLD);
        return;
    }
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE);
    MPI_Recv(in, ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    require(status.MPI_SOURCE == 0 && status.MPI_TAG == 42 && count == 7 && in[6] == out[6]);
}

static void strided_type(void)
{
    MPI_Datatype type;
    MPI_Type_vector(3, 2, 5, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Request request;
    if (rank == 0)
        MPI_Isend(out, 2, type, 1, 0, WORLD, &request);
    else
        MPI_Irecv(in, 4, type, 0, 0, WORLD, &request);
    MPI_Type_free(&type);
    MPI_Wait(&request, IGNORE);
}

static void null_peer(void)
{
    MPI_Request requests[3];
    MPI_Message message;
    MPI_Send(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);
    MPI_Sendrecv(out, 5, MPI_INT, MPI_PROC_NULL, 0, in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD,
                 IGNORE);
    MPI_Isend(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Irecv(in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Send_init(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    MPI_Start(&requests[2]);
    MPI_Waitall(3, requests, ignore_all);
    MPI_Request_free(&requests[2]);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, IGNORE);
    MPI_Mrecv(in, 5, MPI_INT, &message, IGNORE);
}

static void cancelled(void)
{
    MPI_Request request;
    MPI_Irecv(in, ROOM, MPI_INT, other, 999, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, IGNORE);
}

static void matched_probes(void)
{
    MPI_Message message;
    MPI_Request request;
    if (rank == 0) {
        MPI_Send(out, 3, MPI_INT, 1, 0, WORLD);
        MPI_Send(out, 5, MPI_INT, 1, 1, WORLD);
        return;
    }
    MPI_Mprobe(0, 0, WORLD, &message, IGNORE);
    MPI_Mrecv(in, ROOM, MPI_INT, &message, IGNORE);
    MPI_Mprobe(0, 1, WORLD, &message, IGNORE);
    MPI_Imrecv(in, ROOM, MPI_INT, &message, &request);
    MPI_Wait(&request, IGNORE);
}

static void exchanges(void)
{
    MPI_Sendrecv(out, 2 + rank, MPI_INT, other, 0, in, ROOM, MPI_INT, other, 0, WORLD, IGNORE);
    MPI_Sendrecv_replace(in, 6, MPI_INT, rank ? MPI_PROC_NULL : 1, 0, rank ? 0 : MPI_PROC_NULL, 0,
                         WORLD, IGNORE);
}

static void persistent(void)
{
    MPI_Request requests[2];
    MPI_Send_init(out, 2 + rank, MPI_INT, other, 0, WORLD, &requests[0]);
    MPI_Recv_init(in, ROOM, MPI_INT, other, 0, WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, ignore_all);
    }
    MPI_Wait(&requests[1], IGNORE); /* inactive */
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void freed_while_active(void)
{
    MPI_Request request;
    MPI_Isend(out, 4, MPI_INT, other, 0, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Recv(in, ROOM, MPI_INT, other, 0, WORLD, IGNORE);
}

static void many_requests(void)
{
    static MPI_Request requests[2 * MANY];
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(&in[i], 1, MPI_INT, other, i, WORLD, &requests[i]);
    for (int i = 0; i < MANY; i++)
        MPI_Isend(out, 1, MPI_INT, other, i, WORLD, &requests[MANY + i]);
    MPI_Waitall(2 * MANY, requests, ignore_all);
}

/* The libraries give every request that is complete at once the same handle. */
static void shared_handles(void)
{
    MPI_Request requests[3];
    MPI_Ibcast(in, 1, MPI_INT, 0, MPI_COMM_SELF, &requests[0]);
    MPI_Ibcast(in + 1, 2, MPI_INT, 0, MPI_COMM_SELF, &requests[1]);
    MPI_Isend(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    MPI_Waitall(3, requests, ignore_all);
}

static void failed_calls(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    require(MPI_Send(out, 5, MPI_INT, 77, 0, WORLD) != MPI_SUCCESS);
    require(MPI_Send(out, 5, MPI_DATATYPE_NULL, other, 0, WORLD) != MPI_SUCCESS);
    require(MPI_Bcast(out, -1, MPI_INT, 0, WORLD) != MPI_SUCCESS);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* Makes one attempt, and returns how many requests that completed. */
static int attempt(int form, MPI_Request *requests, int left, MPI_Status *statuses)
{
    int flag = 0, index, indices[4];
    switch (form) {
    case 0:
        MPI_Wait(&requests[left], statuses);
        return 1;
    case 1:
        MPI_Test(&requests[left], &flag, statuses);
        return flag;
    case 2:
        MPI_Waitany(4, requests, &index, statuses);
        return 1;
    case 3:
        MPI_Testany(4, requests, &index, &flag, statuses);
        return flag;
    case 4:
        MPI_Waitall(4, requests, statuses);
        return 3;
    case 5:
        MPI_Testall(4, requests, &flag, statuses);
        return 3 * flag;
    case 6:
        MPI_Waitsome(4, requests, &flag, indices, statuses);
        return flag;
    default:
        MPI_Testsome(4, requests, &flag, indices, statuses);
        return flag;
    }
}

static void completions(void)
{
    int attempts[8] = {0};
    for (int round = 0; round < 16; round++) {
        MPI_Request requests[4] = {MPI_REQUEST_NULL};
        MPI_Status statuses[4];
        for (int i = 1; i <= 3; i++) {
            if (rank == 0)
                MPI_Send(out, i * i, MPI_INT, 1, i, WORLD);
            else
                MPI_Irecv(in + i * ROOM, ROOM, MPI_INT, 0, i, WORLD, &requests[i]);
        }
        for (int left = 3; rank == 1 && left; attempts[round / 2]++)
            left -= attempt(round / 2, requests, left, round % 2 ? statuses : ignore_all);
    }
    for (int form = 0; rank == 1 && form < 8; form++)
        printf("%d\n", attempts[form]);
}

#if MPI_VERSION >= 4
static void immediate_exchanges(void)
{
    MPI_Request request;
    MPI_Isendrecv(out, 2 + rank, MPI_INT, other, 0, in, 2 + other, MPI_INT, other, 0, WORLD,
                  &request);
    MPI_Wait(&request, IGNORE);
    MPI_Isendrecv_replace(in, 6, MPI_INT, other, 0, other, 0, WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

static void partitioned(void)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(out, 4, 3, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(in, 2, 6, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        if (rank == 0)
            MPI_Pready_range(0, 3, request);
        MPI_Wait(&request, IGNORE);
    }
    MPI_Request_free(&request);
}

static void large_counts(void)
{
    MPI_Request request;
    MPI_Irecv_c(in, ROOM, MPI_INT, other, 0, WORLD, &request);
    MPI_Send_c(out, 2 + rank, MPI_INT, other, 0, WORLD);
    MPI_Wait(&request, IGNORE);
}
#endif

int main(int argc, char **argv)
{
    static char buffer[4096];
    ignore_all = MPI_STATUSES_IGNORE;
    for (int i = 0; i < ROOM; i++)
        out[i] = i + 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Buffer_attach(buffer, sizeof buffer);
    other = 1 - rank;
    blocking_modes();
    immediate_modes();
    wildcards();
    strided_type();
    null_peer();
    cancelled();
    matched_probes();
    exchanges();
    persistent();
    freed_while_active();
    many_requests();
    shared_handles();
    failed_calls();
    completions();
#if MPI_VERSION >= 4
    immediate_exchanges();
    partitioned();
    large_counts();
#endif
    return MPI_Finalize();
}
