/* Puts, gets and atomics. Their bytes count at the PE that makes the call. */
#include "adapters/shmem/transfers.h"

#include "adapters/shmem/sets.h"
#include "adapters/shmem/variables.h"

enum { NONE = 0xff, STRIDE_ARGUMENT = 2, SIGNAL_ARGUMENT = 3, SIGNAL_SIZE = 8 };

/* What is written is always named by the first argument. */
static const struct shape {
    uint8_t operation;
    uint8_t count, pe;      /* the positions of these arguments */
    uint8_t sent, received; /* elements, for each that is counted */
} shapes[] = {
    [SHMEM_PUTS] = {STORE_PUT, 2, 3, 1, 0},
    [SHMEM_PUTS_ONE] = {STORE_PUT, NONE, 2, 1, 0},
    [SHMEM_PUTS_STRIDED] = {STORE_PUT, 4, 5, 1, 0},
    [SHMEM_PUTS_AND_SIGNALS] = {STORE_PUT, 2, 6, 1, 0},
    [SHMEM_GETS] = {STORE_GET, 2, 3, 0, 1},
    [SHMEM_GETS_ONE] = {STORE_GET, NONE, 1, 0, 1},
    [SHMEM_GETS_STRIDED] = {STORE_GET, 4, 5, 0, 1},
    [SHMEM_FETCHES] = {STORE_FETCH, NONE, 1, 0, 1},
    [SHMEM_UPDATES] = {STORE_ACCUMULATE, NONE, 2, 1, 0},
    [SHMEM_INCREMENTS] = {STORE_ACCUMULATE, NONE, 1, 1, 0},
    [SHMEM_FETCHES_AND_UPDATES] = {STORE_FETCH, NONE, 2, 1, 1},
    [SHMEM_FETCHES_AND_INCREMENTS] = {STORE_FETCH, NONE, 1, 1, 1},
    [SHMEM_COMPARES_AND_SWAPS] = {STORE_SWAP, NONE, 3, 2, 1},
};

/* A thread's non-blocking transfers on one context share a request, since they complete together.
 * Past so many contexts, the further ones share the last's. */
enum { MOST_CONTEXTS = 8, DEFAULT_CONTEXT = 0 };

static THREAD_LOCAL struct pending {
    uintptr_t context;
    uint64_t request; /* 0: spare */
} pendings[MOST_CONTEXTS];

static uint64_t new_request(void)
{
    static THREAD_LOCAL uint64_t last;
    return rt_trace_next_id(&last) | UINT64_C(1) << 48; /* above MPI's */
}

/* Each is done before the thread's next one starts, so all can have the same. */
static uint64_t blocking_request(void)
{
    static THREAD_LOCAL uint64_t request;
    return LIKELY(request) ? request : (request = new_request());
}

static uintptr_t context_of(const struct shmem_call *call)
{
    bool is_own = call->options & SHMEM_CONTEXT &&
                  !(shmem.default_context && call->words[0] == *shmem.default_context);
    return is_own ? call->words[0] : DEFAULT_CONTEXT;
}

static struct pending *find_pending(uintptr_t context)
{
    for (struct pending *each = pendings; each < pendings + MOST_CONTEXTS; each++)
        if (each->request && each->context == context)
            return each;
    return NULL;
}

static uint64_t shared_request(uintptr_t context)
{
    struct pending *pending = find_pending(context);
    if (pending)
        return pending->request;
    for (pending = pendings; pending->request && pending < pendings + MOST_CONTEXTS - 1;)
        pending++;
    if (!pending->request)
        *pending = (struct pending){context, new_request()};
    return pending->request;
}

void shmem_complete_transfers(const struct shmem_call *call)
{
    struct pending *pending = call->frame.traced ? find_pending(context_of(call)) : NULL;
    if (!pending)
        return;
    MPI_END_EVENT(&call->frame, STORE_EVENT_TRANSFER_DONE, shmem.world,
                  STORE_DONE_HERE | STORE_DONE_AT_TARGET, pending->request);
    pending->request = 0;
}

void shmem_after_quiet(struct shmem_call *call)
{
    shmem_complete_transfers(call);
}

/* For speed, the write and the transfer share one update. The call's entry has just ended its own.
 */
ALWAYS_INLINE void trace_transfer(struct shmem_call *call, const struct shape *shape,
                                  uintptr_t written, int64_t extent)
{
    struct rt_thread *thread = call->frame.thread;
    struct store_location *location = thread->location;
    uint64_t request = call->frame.request =
        call->options & SHMEM_NONBLOCKING ? shared_request(context_of(call)) : blocking_request();
    const uint64_t write[] = {shmem.world, STORE_WRITTEN, call->pe,
                              shmem_symmetric_address(written), extent};
    const uint64_t transfer[] = {shmem.world, shape->operation, call->pe,
                                 call->sent,  call->received,   request};
    location->busy = (uint64_t)call->frame.slot;
    COMPILER_BARRIER();
    uint64_t now = location->last;
    struct store_event_writer *writer = rt_trace_writer(thread, rt_top(location), now);
    if (LIKELY(writer) && shape->sent && extent) {
        store_events_add(writer, STORE_EVENT_VARIABLE, write, COUNT_OF(write), now);
        if (UNLIKELY(!store_events_have_room(writer)))
            writer = rt_trace_writer(thread, rt_top(location), now);
    }
    if (LIKELY(writer))
        store_events_add(writer, STORE_EVENT_TRANSFER, transfer, COUNT_OF(transfer), now);
    PUBLISH(location->busy, 0);
}

ALWAYS_INLINE void begin_transfer(struct shmem_call *call, unsigned kind)
{
    const struct shape *shape = &shapes[kind];
    int64_t count = shape->count == NONE ? 1 : MAX(shmem_long(call, shape->count), 0);
    int64_t size = call->function->size, extent = count * size;
    int pe = shmem_int(call, shape->pe - (call->options & SHMEM_REAL && shape->sent));
    if (UNLIKELY(shmem_has_team_contexts) && call->options & SHMEM_CONTEXT)
        pe = shmem_world_pe(call->words[0], pe);
    call->pe = pe >= 0 && pe < shmem.pes ? pe : -1;
    call->sent = extent * shape->sent + (kind == SHMEM_PUTS_AND_SIGNALS ? SIGNAL_SIZE : 0);
    call->received = extent * shape->received;
    if (!call->frame.traced || UNLIKELY(call->pe < 0 || !call->frame.thread))
        return;
    uintptr_t written = shmem_word(call, 0);
    if (UNLIKELY(kind == SHMEM_PUTS_AND_SIGNALS)) { /* only the signal is meant to be waited for */
        written = shmem_word(call, SIGNAL_ARGUMENT);
        extent = SIGNAL_SIZE;
    } else if (UNLIKELY(kind == SHMEM_PUTS_STRIDED) && count) {
        extent = ((count - 1) * MAX(shmem_long(call, STRIDE_ARGUMENT), 1) + 1) * size;
    }
    trace_transfer(call, shape, written, extent);
}

/* Calls on one element are so short that each of their shapes gets code of its own. */
#define BY_SHAPE(hook, call)                               \
    switch ((call)->function->shape) {                     \
        OWN_CODE(hook, call, SHMEM_PUTS_ONE)               \
        OWN_CODE(hook, call, SHMEM_UPDATES)                \
        OWN_CODE(hook, call, SHMEM_INCREMENTS)             \
        OWN_CODE(hook, call, SHMEM_FETCHES_AND_UPDATES)    \
        OWN_CODE(hook, call, SHMEM_FETCHES_AND_INCREMENTS) \
        OWN_CODE(hook, call, SHMEM_COMPARES_AND_SWAPS)     \
    default:                                               \
        hook(call, (call)->function->shape);               \
    }
#define OWN_CODE(hook, call, shape) \
    case shape:                     \
        hook(call, shape);          \
        break;

void shmem_before_transfer(struct shmem_call *call)
{
    BY_SHAPE(begin_transfer, call)
}

/* In two levels, so that a thread with few partners has a short list, however large the job is. */
enum { RECORDS_PER_LIST = 128, PES_PER_LIST = RECORDS_PER_LIST * STORE_PARTNERS_PER_RECORD };

/* The lists of the thread's records are in its stream too, and so end with it. */
static void *add_list(struct rt_thread *thread, size_t count)
{
    void **list = store_begin(&thread->stream, STORE_PADDING, (1 + count) * sizeof *list);
    if (list)
        store_commit(&thread->stream, list);
    return list ? list + 1 : NULL; /* after the head */
}

COLD static struct store_partners *add_partners(struct rt_thread *thread, unsigned pe)
{
    uint64_t mask = rt_block_signals();
    if (!thread->partners)
        thread->partners = add_list(thread, (size_t)shmem.pes / PES_PER_LIST + 1);
    struct store_partners ***list = thread->partners ? &thread->partners[pe / PES_PER_LIST] : NULL;
    if (list && !*list)
        *list = add_list(thread, RECORDS_PER_LIST);
    struct store_partners *record =
        list && *list ? store_begin(&thread->stream, STORE_PARTNERS, sizeof *record) : NULL;
    if (record) {
        record->first = (int32_t)(pe - pe % STORE_PARTNERS_PER_RECORD);
        store_commit(&thread->stream, record);
        (*list)[pe % PES_PER_LIST / STORE_PARTNERS_PER_RECORD] = record;
    } else {
        rt_thread_lost(thread, thread->stream.error);
    }
    rt_restore_signals(mask);
    return record;
}

ALWAYS_INLINE void count_partner(struct rt_thread *thread, unsigned pe, int64_t sent,
                                 int64_t received)
{
    struct store_partners **list =
        LIKELY(thread->partners) ? thread->partners[pe / PES_PER_LIST] : NULL;
    struct store_partners *record =
        LIKELY(list) ? list[pe % PES_PER_LIST / STORE_PARTNERS_PER_RECORD] : NULL;
    if (UNLIKELY(!record) && !(record = add_partners(thread, pe)))
        return;
    struct store_partner *partner = &record->ranks[pe % STORE_PARTNERS_PER_RECORD];
    partner->transfers++;
    partner->sent += (uint64_t)sent;
    partner->received += (uint64_t)received;
}

ALWAYS_INLINE void end_transfer(struct shmem_call *call, unsigned kind)
{
    /* Copies, which the compiler need not load again after each store. */
    const struct shape shape = shapes[kind];
    const struct mpi_call frame = {
        .thread = call->frame.thread, .traced = call->frame.traced, .ended = call->frame.ended};
    int64_t sent = call->sent, received = call->received;
    if (UNLIKELY(!frame.thread))
        return;
    if (shape.sent)
        mpi_add_message(&frame, STORE_BYTES_SENT, sent);
    if (shape.received)
        mpi_add_message(&frame, STORE_BYTES_RECEIVED, received);
    if (UNLIKELY(call->pe < 0))
        return;
    count_partner(frame.thread, (unsigned)call->pe, sent, received);
    if (!(call->options & SHMEM_NONBLOCKING))
        MPI_END_EVENT(&frame, STORE_EVENT_TRANSFER_DONE, shmem.world, STORE_DONE_HERE,
                      call->frame.request);
}

void shmem_after_transfer(struct shmem_call *call)
{
    BY_SHAPE(end_transfer, call)
}
