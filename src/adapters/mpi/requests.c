#include "adapters/mpi/requests.h"

#include "adapters/mpi/handles.h"

struct entry {
    mpi_word handle;
    /* Odd while the request is active. It only grows: once a request is complete, another thread
     * may get its handle and rewrite the entry before the completing call has returned. */
    uint64_t state;
    struct mpi_request request;
};
_Static_assert(sizeof(struct entry) <= MPI_ENTRY_SIZE, "a request fits its entry");

/* A request as it was before a completing call. */
struct awaited {
    mpi_word handle;     /* 0 once looked up */
    struct entry *entry; /* null if the request was not active */
    uint64_t state;
    int64_t sent, received;
    enum mpi_yield yield;
};

struct mpi_completion {
    struct rt_scratch scratch;
    size_t count;
    struct awaited requests[]; /* statuses follow */
};

static struct mpi_table entries;

int mpi_large_requests;

static bool is_large(const struct mpi_request *request)
{
    enum { LARGE_BYTES = 256 << 10 };
    return request->sent >= LARGE_BYTES || request->received >= LARGE_BYTES ||
           request->yield >= MPI_YIELDS_READ;
}

static void count_large(const struct entry *entry, int change)
{
    if (mpi.many_threads || !(entry->state & 1) || !is_large(&entry->request))
        return;
    if (!mpi_large_requests)
        mpi_time_next_polls();
    mpi_large_requests += change;
}

static void set_active(struct entry *entry, bool active)
{
    count_large(entry, -1);
    PUBLISH(entry->state, (entry->state | 1) + 1 + active);
    count_large(entry, 1);
}

void mpi_track_copy(struct mpi_call call, const struct mpi_request *request)
{
    mpi_word handle = mpi_handle_at(*mpi_last_argument(&call), 0);
    /* Such requests cannot be told apart later, so their bytes count now. */
    if (mpi_is_shared_request(handle)) {
        if (request->yield == MPI_YIELDS_BYTES) {
            mpi_add_bytes(&call, STORE_BYTES_SENT, request->sent);
            mpi_add_bytes(&call, STORE_BYTES_RECEIVED, request->received);
        }
        return;
    }
    struct entry *entry = mpi_make_entry(&entries, handle);
    if (entry) {
        set_active(entry, false);
        entry->request = *request;
        set_active(entry, mpi_has(&call, IMMEDIATE));
    }
}

void mpi_track_other(const struct mpi_call *call)
{
    mpi_track(call,
              &(struct mpi_request){.operation = {.peer = STORE_NOBODY, .kind = STORE_OP_OTHER}});
}

void mpi_after_start(struct mpi_call *call)
{
    int count = call->function->arity == 1 ? 1 : (int)call->args[0];
    for (int i = 0; i < count; i++) {
        struct entry *entry =
            mpi_find_entry(&entries, mpi_handle_at(*mpi_last_argument(call), (size_t)i));
        if (!entry)
            continue;
        set_active(entry, true);
        const struct store_operation *operation = &entry->request.operation;
        if (operation->kind == STORE_OP_SEND && operation->peer != STORE_NOBODY)
            mpi_add_message(call, STORE_BYTES_SENT, entry->request.sent);
    }
}

void mpi_before_request_free(struct mpi_call *call)
{
    struct entry *entry =
        call->args[0] ? mpi_find_entry(&entries, mpi_handle_at(call->args[0], 0)) : NULL;
    if (entry) {
        set_active(entry, false);
        entry->request = (struct mpi_request){0};
    }
}

static void look_up(struct awaited *awaited)
{
    struct entry *entry = mpi_find_entry(&entries, awaited->handle);
    uint64_t state = entry ? OBSERVE(entry->state) : 0;
    if (state & 1)
        *awaited = (struct awaited){
            0, entry, state, entry->request.sent, entry->request.received, entry->request.yield};
    else
        *awaited = (struct awaited){0};
}

COLD static bool grow_published(struct rt_thread *thread, size_t count)
{
    uint64_t mask = rt_block_signals();
    size_t capacity = MAX(2 * count, 8);
    struct store_requests *list = store_begin(&thread->stream, STORE_REQUESTS,
                                              sizeof *list + capacity * sizeof *list->operations);
    if (list) {
        store_commit(&thread->stream, list);
        thread->location->requests = (uint64_t)list->operations;
        thread->request_capacity = (uint32_t)capacity;
    }
    rt_restore_signals(mask);
    return list;
}

static void publish(struct rt_thread *thread, const struct mpi_completion *completion)
{
    if (UNLIKELY(completion->count > thread->request_capacity) &&
        !grow_published(thread, completion->count))
        return;
    struct store_operation *operations = (struct store_operation *)thread->location->requests;
    uint32_t active = 0;
    for (size_t i = 0; i < completion->count; i++)
        if (completion->requests[i].entry)
            operations[active++] = completion->requests[i].entry->request.operation;
    PUBLISH(thread->location->request_count, active);
}

void mpi_before_complete(struct mpi_call *call)
{
    unsigned form = call->function->detail;
    int count = form == MPI_COMPLETES_ONE ? 1 : (int)call->args[0];
    mpi_word handles = call->args[form != MPI_COMPLETES_ONE];
    if (!call->thread || count <= 0 || !handles)
        return;
    struct rt_scratch scratch = rt_scratch_take(
        call->thread, sizeof(struct mpi_completion) +
                          (size_t)count * (sizeof(struct awaited) + MPI_LARGEST_STATUS));
    struct mpi_completion *completion = call->completion = scratch.memory;
    if (!completion)
        return;
    *completion = (struct mpi_completion){scratch, (size_t)count};
    /* Most polls complete nothing, so they put off the look-ups where no other thread can
     * interfere. */
    bool now = !mpi_has(call, POLL) || mpi.many_threads;
    for (size_t i = 0; i < completion->count; i++) {
        completion->requests[i].handle = mpi_handle_at(handles, i);
        if (now || !completion->requests[i].handle)
            look_up(&completion->requests[i]);
    }
    if (!mpi_has(call, POLL))
        publish(call->thread, completion);
    if (*mpi_last_argument(call) == mpi.abi.status_ignore)
        *mpi_last_argument(call) = (mpi_word)&completion->requests[count];
}

static void finish(const struct mpi_call *call, int index, int status_index)
{
    if (index < 0 || (size_t)index >= call->completion->count)
        return;
    mpi_word status = *mpi_last_argument(call) + (size_t)status_index * mpi.abi.status_size;
    if (call->result && *(const int *)(status + mpi.abi.status_error_offset))
        return;
    struct awaited *awaited = &call->completion->requests[index];
    if (awaited->handle)
        look_up(awaited);
    if (!awaited->entry)
        return;
    if (mpi.many_threads)
        ATOMIC_REPLACE(awaited->entry->state, &awaited->state, awaited->state + 1);
    else
        set_active(awaited->entry, false);
    switch (awaited->yield) {
    case MPI_YIELDS_NOTHING:
        break;
    case MPI_YIELDS_MESSAGE:
        mpi_add_message(call, STORE_BYTES_RECEIVED, mpi_status_message(status));
        break;
    case MPI_YIELDS_KNOWN_MESSAGE:
        mpi_add_message(call, STORE_BYTES_RECEIVED, awaited->received);
        break;
    case MPI_YIELDS_BYTES:
        mpi_add_bytes(call, STORE_BYTES_SENT, awaited->sent);
        mpi_add_bytes(call, STORE_BYTES_RECEIVED, awaited->received);
        break;
    case MPI_YIELDS_READ:
    case MPI_YIELDS_WRITTEN:
        mpi_add_bytes(call,
                      awaited->yield == MPI_YIELDS_READ ? STORE_BYTES_READ : STORE_BYTES_WRITTEN,
                      mpi_status_bytes(status));
        break;
    }
}

static void finish_completed(const struct mpi_call *call)
{
    unsigned form = call->function->detail;
    const mpi_word *args = call->args;
    bool has_flag = mpi_has(call, POLL) && form != MPI_COMPLETES_SOME;
    if (has_flag && !*(const int *)args[call->function->arity - 2])
        return;
    if (form == MPI_COMPLETES_SOME)
        for (int i = 0; i < *(const int *)args[2]; i++)
            finish(call, ((const int *)args[3])[i], i);
    else if (form == MPI_COMPLETES_ANY)
        finish(call, *(const int *)args[2], 0);
    else
        for (int i = 0; (size_t)i < call->completion->count; i++)
            finish(call, i, i);
}

void mpi_after_complete(struct mpi_call *call)
{
    if (!call->completion)
        return;
    bool has_statuses =
        call->function->detail == MPI_COMPLETES_ALL || call->function->detail == MPI_COMPLETES_SOME;
    /* MPICH's error codes carry their class in the low seven bits. */
    if (!call->result || (has_statuses && (call->result & 0x7f) == mpi.abi.error_in_status))
        finish_completed(call);
    rt_scratch_return(call->completion->scratch);
}
