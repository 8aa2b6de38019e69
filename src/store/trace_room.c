#include "store/trace_room.h"

#include "base/syscall.h"
#include "store/clock.h"
#include "store/staging.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/statfs.h>

enum {
    LARGEST_CHUNK = 512 << 10,
    THRIFTY_CHUNK = 64 << 10, /* below this size, getting a chunk costs as much as filling it */
    CHUNK_OVERHEAD = STORE_BLOCK_START + STORE_CHUNK_TRAILER,
    /* Disk space that is held ahead of the trace, for the profile to go on in. */
    LEAST_SPARE = 256 << 10,
    MOST_SPARE = 32 << 20,
    /* Of full chunks in a stage: the copier is woken at each step, and waited for at the limit. */
    BACKLOG_STEP = 8 << 20,
    LONGEST_BACKLOG = 64 << 20,
    MOST_TRIES = 64, /* at old chunks that turn out too small */
};

/* UINT64_MAX if the file system does not say. */
static uint64_t free_bytes(const struct store_file *file)
{
    if (store_is_staged(file))
        return store_stage_free_bytes(file);
    struct statfs disk = {0};
    SYS(statfs, file->path, &disk);
    return disk.f_blocks ? disk.f_bavail * (uint64_t)disk.f_bsize : UINT64_MAX;
}

void store_trace_start(const struct store_file *file, uint64_t limit, enum store_trace_keep keep,
                       bool spares_half)
{
    struct store_trace *trace = &file->header->trace;
    if (OBSERVE(trace->limit))
        return;
    trace->keep = keep;
    trace->least_free = spares_half ? free_bytes(file) / 2 : 0;
    PUBLISH(trace->limit, limit);
}

bool store_trace_stop(const struct store_file *file, int error, uint64_t ticks)
{
    struct store_trace *trace = &file->header->trace;
    uint64_t known = 0;
    while ((!known || ticks < known) && !ATOMIC_REPLACE(trace->stopped, &known, ticks))
        continue;
    if (!known)
        trace->error = error;
    return !known;
}

static bool charge_up_to(struct store_trace *trace, uint64_t size, uint64_t limit)
{
    uint64_t taken = OBSERVE(trace->taken);
    while (taken + size <= limit)
        if (ATOMIC_REPLACE(trace->taken, &taken, taken + size))
            return true;
    return false;
}

bool store_trace_charge(const struct store_file *file, uint64_t size)
{
    return charge_up_to(&file->header->trace, size, file->header->trace.limit);
}

/* Whether the profile could still grow after a claim of `size`: 0 or an errno. Only allocating
 * finds out about a quota, and it keeps the room from other writers as well. */
static int check_disk(const struct store_file *file, uint64_t size)
{
    const struct store_trace *trace = &file->header->trace;
    uint64_t end = STORE_PAGE + OBSERVE(file->header->claimed);
    size += MIN(MAX(OBSERVE(trace->taken) / 32, LEAST_SPARE), MOST_SPARE);
    struct rlimit limit = {0};
    if (!SYS(getrlimit, RLIMIT_FSIZE, &limit) && end + size > limit.rlim_cur)
        return EFBIG;
    if (free_bytes(file) < trace->least_free + size)
        return ENOSPC;
    if (store_is_staged(file))
        return 0;
    long fd = store_file_reopen(file);
    if (fd < 0)
        return (int)-fd;
    long result = SYS(fallocate, fd, FALLOC_FL_KEEP_SIZE, end, size);
    SYS(close, fd);
    return result == -ENOSPC || result == -EDQUOT ? (int)-result : 0;
}

/* Writing brings the pages into memory in large pieces, at a sixth of the cost of a fault for each.
 */
static void warm_up(const struct store_stream *stream)
{
    static char zeros[LARGEST_CHUNK];
    size_t size = MIN(stream->chunk->size - 2 * STORE_PAGE, sizeof zeros);
    long fd = store_file_reopen(stream->file);
    if (fd < 0)
        return;
    /* The header and the trailer are written already. */
    SYS(pwrite64, fd, zeros, size, stream->chunk->offset + STORE_PAGE);
    SYS(close, fd);
}

static bool claim_new(struct store_stream *stream, uint64_t size, uint64_t limit)
{
    const struct store_file *file = stream->file;
    if (!charge_up_to(&file->header->trace, size, limit))
        return false;
    stream->error = check_disk(file, size);
    if (!stream->error) {
        store_stream_open(stream, file);
        if (store_stream_reserve(stream, size - sizeof(struct store_chunk) - STORE_CHUNK_TRAILER)) {
            if (size > 4 * STORE_PAGE)
                warm_up(stream);
            return true;
        }
        stream->error = stream->error ? stream->error : EMFILE;
    }
    ATOMIC_ADD(file->header->trace.taken, -size);
    return false;
}

/* Full chunks wait in a queue, which is linked by page numbers. No writer ever waits for another:
 * while a link is missing, the queue seems to end there. */
void store_trace_queue_chunk(const struct store_file *file, uint64_t offset)
{
    struct store_trace *trace = &file->header->trace;
    uint32_t page = (uint32_t)(offset / STORE_PAGE);
    uint64_t before = __atomic_exchange_n(&trace->newest, page, __ATOMIC_SEQ_CST);
    struct store_chunk *chunk =
        before ? store_file_map(file, before * STORE_PAGE, STORE_PAGE) : NULL;
    if (chunk) {
        PUBLISH(chunk->next, page);
        SYS(munmap, chunk, STORE_PAGE);
    } else if (!before) {
        PUBLISH(trace->oldest, page);
    }
}

static void queue_and_unmap(struct store_stream *stream)
{
    struct store_chunk *chunk = stream->chunk;
    size_t size = chunk->size;
    chunk->next = 0;
    store_trace_queue_chunk(stream->file, chunk->offset);
    SYS(munmap, chunk, size);
    stream->chunk = NULL;
}

static void await_copier(const struct store_file *file)
{
    uint64_t start_ns = clock_nanoseconds(CLOCK_MONOTONIC);
    store_stage_flush(file, true);
    ATOMIC_ADD(file->header->copy.stalled_ns, clock_nanoseconds(CLOCK_MONOTONIC) - start_ns);
}

/* The copier frees the chunk's memory, and only then queues it to be used again. */
static void hand_to_copier(struct store_stream *stream)
{
    const struct store_file *file = stream->file;
    uint64_t size = stream->chunk->size, step = MIN(BACKLOG_STEP, file->header->trace.limit / 4);
    uint64_t before = ATOMIC_ADD(file->header->copy.backlog, size);
    store_stream_close(stream);
    if (before + size > LONGEST_BACKLOG)
        await_copier(file);
    else if ((before + size) / step != before / step)
        store_stage_flush(file, false);
}

void store_trace_retire_chunk(struct store_stream *stream)
{
    if (!stream->chunk)
        return;
    if (store_is_staged(stream->file))
        hand_to_copier(stream);
    else if (stream->file->header->trace.keep == STORE_KEEP_LAST)
        queue_and_unmap(stream);
    else
        store_stream_close(stream);
}

/* The upper half of `oldest` counts the takings, since a page number comes round again. */
static struct store_chunk *take_oldest(const struct store_file *file)
{
    struct store_trace *trace = &file->header->trace;
    for (uint64_t oldest; (oldest = OBSERVE(trace->oldest));) {
        uint64_t offset = (oldest & UINT32_MAX) * STORE_PAGE;
        struct store_chunk *chunk = store_file_map(file, offset, STORE_PAGE);
        if (!chunk)
            break;
        uint32_t next = OBSERVE(chunk->next), size = chunk->size;
        SYS(munmap, chunk, STORE_PAGE);
        if (!next && OBSERVE(trace->oldest) == oldest)
            break;
        if (ATOMIC_REPLACE(trace->oldest, &oldest, ((oldest >> 32) + 1) << 32 | next))
            return store_file_map(file, offset, size);
    }
    return NULL;
}

static bool reuse_oldest(struct store_stream *stream, uint64_t least)
{
    for (int i = 0; i < MOST_TRIES && (stream->chunk = take_oldest(stream->file)); i++) {
        if (stream->chunk->size >= least)
            return true;
        queue_and_unmap(stream);
    }
    return false;
}

/* With no old chunk at hand, a thread overwrites its own. In a stage, that goes by way of the
 * copier, which may be reading it. Other threads can take what it frees. */
static void reuse_own(struct store_stream *stream, struct store_stream *next, uint64_t least)
{
    enum { MOST_WAITS = 16 };
    if (store_is_staged(stream->file)) {
        store_trace_retire_chunk(stream);
        for (int i = 0; i < MOST_WAITS && !next->chunk; i++) {
            await_copier(next->file);
            reuse_oldest(next, least);
        }
    } else if (stream->chunk && stream->chunk->size >= least) {
        next->chunk = stream->chunk;
        stream->chunk = NULL;
    }
}

/* The loss is on record before it happens. */
static void empty_chunk(struct store_stream *stream, uint32_t location)
{
    struct store_trace *trace = &stream->file->header->trace;
    struct store_channel *channel = (struct store_channel *)(stream->chunk + 1);
    uint64_t last = ((const struct store_events *)(channel + 1))->last, known = 0;
    while (known < last && !ATOMIC_REPLACE(trace->overwritten, &known, last))
        continue;
    PUBLISH(stream->chunk->used, STORE_BLOCK_START);
    PUBLISH(channel->location, location);
    CPU_ORDER_STORES();
}

/* Each thread has one that is partly empty, so a small limit is cut into many. */
static uint64_t largest_chunk(uint64_t limit)
{
    uint64_t size = MAX(limit / 256, MIN(limit / 32, THRIFTY_CHUNK));
    return MIN(ROUND_UP(size, STORE_PAGE), LARGEST_CHUNK);
}

size_t store_trace_next_chunk(struct store_stream *stream, uint32_t location, size_t least)
{
    const struct store_trace *trace = &stream->file->header->trace;
    bool keeps_last = trace->keep == STORE_KEEP_LAST;
    /* A thread that has had few events gets little room; one with many, seldom a new chunk. */
    uint64_t largest = largest_chunk(trace->limit);
    const struct store_events *full =
        stream->chunk ? (const void *)((const char *)stream->chunk + STORE_BLOCK_START) : NULL;
    uint64_t wanted = full ? MIN(ROUND_UP(full->used * UINT64_C(3) / 2, STORE_PAGE), largest) : 0;
    least = ROUND_UP(least + CHUNK_OVERHEAD, STORE_PAGE);
    /* Some of a ring is left to new threads, so that a brief one displaces no large chunk. */
    uint64_t limit = keeps_last && full ? trace->limit - trace->limit / 8 : trace->limit;

    struct store_stream next = {stream->file};
    if (claim_new(&next, MAX(wanted, least), limit)) {
        struct store_channel *channel = store_begin(&next, STORE_CHANNEL, sizeof *channel);
        channel->location = location;
        store_commit(&next, channel);
    } else if (keeps_last) {
        if (!reuse_oldest(&next, least))
            reuse_own(stream, &next, least);
        if (next.chunk)
            empty_chunk(&next, location);
    }
    store_trace_retire_chunk(stream);
    *stream = next;
    return next.chunk ? next.chunk->size - CHUNK_OVERHEAD : 0;
}
