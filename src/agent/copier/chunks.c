#include "agent/copier/chunks.h"

#include <string.h>
#include <unistd.h>

/* The start of a chunk, which has every length that its writer publishes. */
union chunk_start {
    struct store_chunk chunk;
    char bytes[STORE_BLOCK_START + sizeof(struct store_events)];
};

static bool read_start(int fd, uint64_t offset, union chunk_start *start)
{
    const struct store_chunk *chunk = &start->chunk;
    return pread(fd, start, sizeof *start, (off_t)offset) == sizeof *start &&
           chunk->magic == STORE_CHUNK_MAGIC && chunk->offset == offset && chunk->size &&
           chunk->size % STORE_PAGE == 0;
}

static const struct store_events *block_in(const char *bytes)
{
    const struct store_chunk *chunk = (const void *)bytes;
    const struct store_channel *channel = (const void *)(chunk + 1);
    const struct store_events *block = (const void *)(channel + 1);
    return chunk->used > STORE_BLOCK_START && STORE_HEAD_TYPE(channel->head) == STORE_CHANNEL &&
                   STORE_HEAD_TYPE(block->head) == STORE_EVENTS
               ? block
               : NULL;
}

const struct store_events *staged_block(const struct staged_chunk *chunk)
{
    return chunk->image ? block_in(chunk->image) : NULL;
}

static struct staged_stream *stream_of(struct stage *stage, uint32_t id)
{
    if (id >= stage->streams.count)
        ARRAY_EXTEND(stage->streams, (size_t)id + 1);
    return &stage->streams.items[id];
}

static void follow(struct stage *stage, const struct store_chunk *chunk)
{
    ARRAY_PUSH(stage->chunks, (struct staged_chunk){chunk->offset, chunk->size, chunk->stream,
                                                    chunk->sequence, .is_new = true});
    struct staged_stream *stream = stream_of(stage, chunk->stream);
    stream->newest_chunk = MAX(stream->newest_chunk, chunk->sequence);
}

static void scan(struct stage *stage, struct extent extent)
{
    uint64_t gap = extent.from;
    for (uint64_t at = gap; at < extent.to;) {
        union chunk_start start;
        if (!read_start(STORE_STAGE_FD, at, &start)) {
            at += STORE_PAGE;
            continue;
        }
        if (gap < at)
            ARRAY_PUSH(stage->gaps, (struct extent){gap, at});
        follow(stage, &start.chunk);
        gap = at += start.chunk.size;
    }
    if (gap < extent.to)
        ARRAY_PUSH(stage->gaps, (struct extent){gap, extent.to});
}

static void identify(struct stage *stage, struct staged_chunk *chunk)
{
    struct staged_stream *stream = stream_of(stage, chunk->stream);
    union chunk_start start;
    if (!stream->type && read_start(STORE_STAGE_FD, chunk->offset, &start) &&
        start.chunk.used > sizeof start.chunk) {
        /* Read again, since the record may have been younger than the length. */
        union {
            struct store_process process;
            struct store_location location;
            struct store_channel channel;
        } first;
        if (pread(STORE_STAGE_FD, &first, sizeof first,
                  (off_t)(chunk->offset + sizeof start.chunk)) != sizeof first)
            return;
        stream->type = STORE_HEAD_TYPE(first.process.head);
        stream->owner = stream->type == STORE_PROCESS    ? (uint32_t)first.process.pid
                        : stream->type == STORE_LOCATION ? first.location.process
                        : stream->type == STORE_CHANNEL  ? first.channel.location
                                                         : 0;
    }
    chunk->kind = !stream->type                    ? CHUNK_UNKNOWN
                  : stream->type == STORE_LOCATION ? CHUNK_LOCATION
                  : stream->type == STORE_CHANNEL  ? CHUNK_CHANNEL
                                                   : CHUNK_DEFINITIONS;
}

/* The end is fixed first, so that a chunk is never found without the one before it. */
static void find_chunks(struct stage *stage)
{
    uint64_t end = OBSERVE(stage->file.header->allocated);
    ARRAY_PUSH(stage->gaps, (struct extent){stage->scanned, end});
    stage->scanned = MAX(stage->scanned, end);
    AUTO_FREE struct extent *gaps = stage->gaps.items;
    size_t count = stage->gaps.count;
    memset(&stage->gaps, 0, sizeof stage->gaps);
    for (size_t i = 0; i < count; i++)
        scan(stage, gaps[i]);
    ARRAY_EACH (chunk, stage->chunks)
        if (!chunk->kind)
            identify(stage, chunk);
}

static bool unpark(struct stage *stage, const struct parked_chunk *parked)
{
    union chunk_start start;
    const struct store_events *block =
        read_start(STORE_STAGE_FD, parked->offset, &start) ? block_in(start.bytes) : NULL;
    if (!block || block->last == parked->last)
        return false;
    follow(stage, &start.chunk);
    stream_of(stage, start.chunk.stream)->type = 0; /* it may have another owner now */
    return true;
}

/* Until a search finds none, so that no block is found without the one before it. */
static void find_overwritten_chunks(struct stage *stage)
{
    for (bool found = true; found;) {
        size_t kept = 0;
        ARRAY_EACH (parked, stage->parked)
            if (!unpark(stage, parked))
                stage->parked.items[kept++] = *parked;
        found = kept < stage->parked.count;
        stage->parked.count = kept;
    }
}

static bool is_orphan(struct stage *stage, uint32_t id)
{
    enum { LONGEST_CHAIN = 3 }; /* a channel, its location, and its process */
    for (int i = 0; i < LONGEST_CHAIN && id && id < stage->streams.count; i++) {
        const struct staged_stream *stream = &stage->streams.items[id];
        id = stream->owner;
        if (stream->type == STORE_PROCESS) {
            struct flock lock = store_stage_lock_of((int)id);
            return !fcntl(STORE_STAGE_FD, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK;
        }
    }
    return false;
}

static void judge(struct stage *stage, struct staged_chunk *chunk)
{
    uint64_t trailer = 0;
    chunk->is_left = pread(STORE_STAGE_FD, &trailer, sizeof trailer,
                           (off_t)(chunk->offset + chunk->size - STORE_CHUNK_TRAILER)) > 0 &&
                     trailer == STORE_CHUNK_LEFT;
    chunk->is_orphan = !chunk->is_left && is_orphan(stage, chunk->stream);
    chunk->is_full = chunk->kind == CHUNK_CHANNEL && chunk->sequence &&
                     chunk->sequence < stream_of(stage, chunk->stream)->newest_chunk;
}

static void add_to_body(struct staged_chunk *chunk, uint64_t from, uint64_t to)
{
    struct extent *body = &chunk->body;
    from = MAX(from, STORE_PAGE);
    if (from < to)
        *body = (struct extent){body->to ? MIN(body->from, from) : from, MAX(body->to, to)};
}

static uint64_t filled(const char *bytes, uint32_t size)
{
    const struct store_events *block = block_in(bytes);
    uint64_t end = block ? STORE_BLOCK_START + store_events_prefix(block->depth) + block->used
                         : ((const struct store_chunk *)bytes)->used;
    return MIN(end, size);
}

static void read_chunk(struct staged_chunk *chunk)
{
    static ARRAY(char) now;
    union chunk_start start;
    if (!read_start(STORE_STAGE_FD, chunk->offset, &start))
        return;
    bool only_grows = chunk->kind == CHUNK_CHANNEL;
    uint64_t end = filled(start.bytes, chunk->size);
    size_t size = only_grows ? STORE_PAGE : ROUND_UP(end, STORE_PAGE);
    if (now.count < size)
        ARRAY_EXTEND(now, size);
    if (pread(STORE_STAGE_FD, now.items, size, (off_t)chunk->offset) != (ssize_t)size)
        return;
    memcpy(now.items, &start, only_grows ? sizeof start : sizeof start.chunk);
    if (!chunk->image)
        chunk->image = allocate(1, only_grows ? STORE_PAGE : chunk->size);
    if (only_grows)
        add_to_body(chunk, filled(chunk->image, chunk->size), end);
    for (size_t at = 0; at < size; at += STORE_PAGE) {
        if (!memcmp(chunk->image + at, now.items + at, STORE_PAGE))
            continue;
        memcpy(chunk->image + at, now.items + at, STORE_PAGE);
        chunk->has_new_head |= !at;
        add_to_body(chunk, at, at + STORE_PAGE);
    }
}

static int by_dependence(const void *left, const void *right)
{
    const struct staged_chunk *a = left, *b = right;
    const struct store_events *blocks[] = {staged_block(a), staged_block(b)};
    int order = COMPARE(a->kind, b->kind);
    if (!order)
        order = COMPARE(blocks[0] ? blocks[0]->first : 0, blocks[1] ? blocks[1]->first : 0);
    return order ? order : COMPARE(a->offset, b->offset);
}

void stage_read(struct stage *stage)
{
    find_overwritten_chunks(stage);
    for (enum chunk_kind kind = CHUNK_CHANNEL; kind > CHUNK_UNKNOWN; kind--) {
        find_chunks(stage);
        ARRAY_EACH (chunk, stage->chunks) {
            if (chunk->kind == kind) {
                judge(stage, chunk);
                read_chunk(chunk);
            }
        }
    }
    ARRAY_SORT(stage->chunks, by_dependence);
}

static void free_memory(uint64_t from, uint64_t to)
{
    if (from < to)
        fallocate(STORE_STAGE_FD, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)from,
                  (off_t)(to - from));
}

/* Whoever takes the chunk reads its first page. */
static void park(struct stage *stage, char *first_page)
{
    struct store_chunk *chunk = (void *)first_page;
    chunk->next = 0;
    if (chunk->size == STORE_PAGE)
        memset(first_page + STORE_PAGE - STORE_CHUNK_TRAILER, 0, STORE_CHUNK_TRAILER);
    if (pwrite(STORE_STAGE_FD, first_page, STORE_PAGE, (off_t)chunk->offset) != STORE_PAGE)
        return;
    ARRAY_PUSH(stage->parked, (struct parked_chunk){chunk->offset, block_in(first_page)->last});
    store_trace_queue_chunk(&stage->file, chunk->offset);
}

static void release(struct stage *stage, struct staged_chunk *chunk)
{
    struct store_header *header = stage->file.header;
    bool is_backlog = chunk->is_left && staged_block(chunk);
    bool is_reused = is_backlog && header->trace.keep == STORE_KEEP_LAST;
    /* `stave run` reads the list of processes, and a live writer its chunks' first and last page.
     */
    bool is_listed = !chunk->sequence && stream_of(stage, chunk->stream)->type == STORE_PROCESS;
    bool is_mapped = !chunk->is_left && !chunk->is_orphan;
    free_memory(chunk->offset + (is_reused || is_listed || is_mapped ? STORE_PAGE : 0),
                chunk->offset + chunk->size - (is_mapped ? STORE_PAGE : 0));
    if (is_reused)
        park(stage, chunk->image);
    if (is_backlog)
        ATOMIC_ADD(header->copy.backlog, -(uint64_t)chunk->size);
    free(chunk->image);
}

void stage_release(struct stage *stage)
{
    size_t kept = 0;
    ARRAY_EACH (chunk, stage->chunks) {
        if (chunk->image) {
            chunk->is_new = chunk->has_new_head = false;
            chunk->body = (struct extent){0};
        }
        if (chunk->image && (chunk->is_left || chunk->is_orphan || chunk->is_full))
            release(stage, chunk);
        else
            stage->chunks.items[kept++] = *chunk;
    }
    stage->chunks.count = kept;
}

static int by_age(const void *left, const void *right)
{
    return COMPARE(((const struct parked_chunk *)left)->last,
                   ((const struct parked_chunk *)right)->last);
}

void stage_inherit_ring(struct stage *stage, int fd)
{
    struct store_trace *trace = &stage->file.header->trace;
    trace->oldest = trace->newest = 0;
    AUTO_ARRAY(struct parked_chunk) full = {0};
    for (uint64_t at = STORE_PAGE; trace->keep == STORE_KEEP_LAST && at < stage->scanned;) {
        union chunk_start start;
        bool found = read_start(fd, at, &start);
        const struct store_events *block = found ? block_in(start.bytes) : NULL;
        if (block && block->last)
            ARRAY_PUSH(full, (struct parked_chunk){at, block->last});
        at += found ? start.chunk.size : STORE_PAGE;
    }
    ARRAY_SORT(full, by_age);
    _Alignas(struct store_chunk) char page[STORE_PAGE];
    ARRAY_EACH (chunk, full)
        if (pread(fd, page, sizeof page, (off_t)chunk->offset) == sizeof page)
            park(stage, page);
}
