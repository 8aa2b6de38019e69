#include "store/reader.h"

#include "base/text.h"
#include "store/check.h"
#include "store/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SALVAGE_ADVICE "copy the run again, or add --salvage to read what is whole"

static const struct {
    size_t fixed;
    int strings;
} layouts[STORE_TYPE_END] = {
    [STORE_LAUNCH] = {sizeof(struct store_launch), 0},
    [STORE_PROCESS] = {sizeof(struct store_process), 0},
    [STORE_LOCATION] = {sizeof(struct store_location), 0},
    [STORE_CHANNEL] = {sizeof(struct store_channel), 0},
    [STORE_ANCHOR] = {sizeof(struct store_anchor_record), 0},
    [STORE_FACT] = {offsetof(struct store_fact, text), 2},
    [STORE_GONE] = {sizeof(struct store_gone), 0},
    [STORE_MODULE] = {offsetof(struct store_module, path), 1},
    [STORE_REGION] = {offsetof(struct store_region, text), 2},
    [STORE_METRIC] = {offsetof(struct store_metric, text), 2},
    [STORE_COMMUNICATOR] = {sizeof(struct store_communicator), 0},
    [STORE_TOPOLOGY] = {sizeof(struct store_topology), 0},
    [STORE_LABEL] = {sizeof(struct store_label), 1},
    [STORE_GROUP] = {sizeof(struct store_group), 0},
    [STORE_WINDOW] = {sizeof(struct store_window), 0},
    [STORE_OPENED_FILE] = {sizeof(struct store_opened_file), 1},
    [STORE_HEAP] = {sizeof(struct store_heap), 0},
    [STORE_HEAP_THREAD] = {sizeof(struct store_heap_thread), 0},
    [STORE_HEAP_PATH] = {sizeof(struct store_heap_path), 0},
    [STORE_DEVICE] = {offsetof(struct store_device, name), 1},
    [STORE_PARTNERS] = {sizeof(struct store_partners), 0},
    [STORE_CHECK] = {sizeof(struct store_check), 0},
    [STORE_WATCH] = {sizeof(struct store_watch), 0},
    [STORE_READING] = {sizeof(struct store_reading), 0},
    [STORE_NODE] = {sizeof(struct store_node), 0},
    [STORE_STACK] = {sizeof(struct store_stack) + sizeof(struct store_frame), 0},
    [STORE_REQUESTS] = {sizeof(struct store_requests), 0},
    [STORE_SAMPLE] = {sizeof(struct store_sample), 0},
    [STORE_EVENTS] = {offsetof(struct store_events, stack), 0},
    [STORE_RETIRED] = {sizeof(struct store_retired), 0},
    [STORE_NAME] = {offsetof(struct store_name, text), 2},
};

/* Returns the error, or keeps it and returns null when salvaging. */
static struct error *damage(struct store_reader *reader, size_t offset, const char *what)
{
    if (!reader->salvage)
        return error_new("%s, byte %zu: %s; " SALVAGE_ADVICE, reader->path, offset, what);
    if (!reader->damage)
        reader->damage = error_new("%s, byte %zu: %s", reader->path, offset, what);
    return NULL;
}

static struct error *read_header(struct store_reader *reader, int fd)
{
    struct store_header *header = &reader->header;
    ssize_t got = pread(fd, header, sizeof *header, 0);
    if (got < 0)
        return error_new("cannot read %s: %s", reader->path, strerror(errno));
    if (memcmp(header->magic, STORE_MAGIC, MIN((size_t)got, sizeof header->magic)) != 0) {
        static const struct store_header blank;
        /* Its first writer was stopped before it wrote anything. */
        if ((size_t)got == sizeof blank &&
            !memcmp(header, &blank, offsetof(struct store_header, version)) && !header->claimed)
            return NULL;
        *header = blank;
        if (reader->salvage)
            return damage(reader, 0, "its header is damaged");
        return error_new("%s is not a Stave data file; name a directory that `stave run` wrote",
                         reader->path);
    }
    if ((size_t)got < sizeof *header) {
        *header = (struct store_header){0};
        return damage(reader, (size_t)got, "the file is truncated");
    }
    if (!header->version || header->version > UINT16_MAX) {
        *header = (struct store_header){0};
        return damage(reader, offsetof(struct store_header, version), "its header is damaged");
    }
    if (header->version != STORE_VERSION)
        return error_new(
            "%s has format version %u, and this Stave reads up to %d; use a newer Stave",
            reader->path, header->version, STORE_VERSION);
    header->host[sizeof header->host - 1] = '\0';
    header->boot_id[sizeof header->boot_id - 1] = '\0';
    return NULL;
}

static struct error *map_file(struct store_reader *reader, int fd)
{
    /* Header first: a live file only grows, so it cannot look cut. */
    TRY(read_header(reader, fd));
    struct stat status;
    if (fstat(fd, &status))
        return error_new("cannot read %s: %s", reader->path, strerror(errno));
    size_t size = (size_t)status.st_size;
    if (size < reader->header.allocated)
        TRY(damage(reader, size, "the file is truncated"));
    if (size <= STORE_PAGE)
        return NULL;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED)
        return error_new("cannot map %s: %s", reader->path, strerror(errno));
    reader->bytes = bytes;
    reader->size = size;
    return NULL;
}

static int by_stream(const void *left, const void *right)
{
    const struct store_span *a = left, *b = right;
    return a->stream != b->stream ? COMPARE(a->stream, b->stream)
                                  : COMPARE(a->sequence, b->sequence);
}

/* Not through the mapping: touching a hole of a full tmpfs raises SIGBUS. */
static bool read_chunk(int fd, size_t offset, struct store_chunk *chunk)
{
    *chunk = (struct store_chunk){0};
    return pread(fd, chunk, sizeof *chunk, (off_t)offset) == sizeof *chunk &&
           chunk->magic == STORE_CHUNK_MAGIC && chunk->offset == offset && chunk->size &&
           chunk->size % STORE_PAGE == 0;
}

static struct error *find_chunks(struct store_reader *reader, int fd)
{
    size_t end = MIN(reader->size, reader->header.allocated);
    size_t gap = STORE_PAGE; /* where the pages without a chunk began */
    for (size_t offset = gap; offset + sizeof(struct store_chunk) <= end;) {
        struct store_chunk chunk;
        bool found = read_chunk(fd, offset, &chunk);
        /* A claim whose writer died, or found the disk full, is left as zeros. Anything else is
         * damage, unless a live writer has started a chunk in the gap since it was read. */
        if (!found && chunk.magic) {
            while (gap <= offset && !(found = read_chunk(fd, gap, &chunk)))
                gap += STORE_PAGE;
            if (found)
                offset = gap;
            else
                TRY(damage(reader, offset, "a chunk's header is damaged"));
        }
        if (!found) {
            offset += STORE_PAGE;
            continue;
        }
        ARRAY_PUSH(reader->spans,
                   (struct store_span){
                       (const void *)(reader->bytes + offset), chunk.stream, chunk.sequence,
                       (uint32_t)MIN(chunk.size, reader->size - offset), chunk.anchor});
        gap = offset += chunk.size;
    }
    ARRAY_SORT(reader->spans, by_stream);
    return NULL;
}

struct error *store_reader_open(struct store_reader *reader, const char *path, bool salvage)
{
    *reader = (struct store_reader){.path = format_string("%s", path), .salvage = salvage};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_new("cannot read %s: %s", path, strerror(errno));
    struct error *error = map_file(reader, fd);
    if (!error)
        error = find_chunks(reader, fd);
    close(fd);
    return error;
}

void store_reader_close(struct store_reader *reader)
{
    if (reader->bytes)
        munmap((void *)reader->bytes, reader->size);
    free(reader->spans.items);
    free(reader->path);
    error_free(reader->damage);
    *reader = (struct store_reader){0};
}

bool store_next_stream(struct store_cursor *cursor)
{
    const struct store_span *spans = cursor->reader->spans.items;
    size_t count = cursor->reader->spans.count;
    cursor->span = cursor->end_span;
    if (cursor->span == count)
        return false;
    cursor->stream = spans[cursor->span].stream;
    while (cursor->end_span < count && spans[cursor->end_span].stream == cursor->stream)
        cursor->end_span++;
    cursor->position = 0;
    return true;
}

void store_reject(struct store_cursor *cursor, const void *data, const char *reason)
{
    cursor->span = cursor->end_span;
    if (!cursor->error)
        cursor->error =
            damage(cursor->reader, (size_t)((const char *)data - cursor->reader->bytes), reason);
}

static size_t check_record_size(const struct store_check *record)
{
    static const size_t sizes[STORE_CHECK_KIND_END] = {
        [STORE_CHECK_LOG] = sizeof(struct store_log),
        [STORE_CHECK_CRASH] = sizeof(struct store_crash),
        [STORE_CHECK_FUNCTION] = sizeof(struct store_function),
        [STORE_CHECK_START] = sizeof(struct store_start),
        [STORE_CHECK_BASIC_TYPE] = sizeof(struct store_basic_type),
        [STORE_CHECK_BUFFER] = sizeof(struct store_buffer),
        [STORE_CHECK_CALL] = sizeof(struct store_call),
        [STORE_CHECK_RETURN] = sizeof(struct store_return),
        [STORE_CHECK_CHANGED] = sizeof(struct store_changed),
        [STORE_CHECK_FORGET] = sizeof(struct store_forget),
    };
    return record->kind < COUNT_OF(sizes) ? MAX(sizes[record->kind], sizeof *record)
                                          : sizeof *record;
}

static uint64_t array_bytes(const struct store_record *record)
{
    const struct store_location *location = record->data;
    const struct store_communicator *communicator = record->data;
    const struct store_topology *topology = record->data;
    const struct store_group *group = record->data;
    const struct store_sample *sample = record->data;
    const struct store_events *events = record->data;
    switch (record->type) {
    case STORE_LOCATION:
        return location->slice_count * sizeof *location->slices;
    case STORE_COMMUNICATOR:
        return ((uint64_t)communicator->local_ranges + communicator->remote_ranges) *
               sizeof *communicator->ranges;
    case STORE_TOPOLOGY:
        return (2 * (uint64_t)topology->dimensions + topology->sources) * sizeof *topology->values;
    case STORE_GROUP:
        return group->range_count * sizeof *group->ranges;
    case STORE_CHECK:
        return check_record_size(record->data) - sizeof(struct store_check);
    case STORE_SAMPLE:
        return sample->depth * sizeof *sample->places;
    case STORE_EVENTS:
        /* An event takes two bytes or more. */
        return events->depth * sizeof *events->stack +
               MAX(events->used, 2 * (uint64_t)events->count);
    default:
        return 0;
    }
}

static bool is_whole(const struct store_record *record)
{
    size_t at = layouts[record->type].fixed;
    if (record->size < at || record->size - at < array_bytes(record))
        return false;
    for (int i = 0; i < layouts[record->type].strings; i++) {
        at += strnlen((const char *)record->data + at, record->size - at) + 1;
        if (at > record->size)
            return false;
    }
    return true;
}

static bool follows_previous(const struct store_cursor *cursor, const struct store_span *span)
{
    bool first = !cursor->span || span[-1].stream != span->stream;
    return span->sequence == (first ? 0 : span[-1].sequence + 1);
}

void store_release_pages(struct store_reader *reader)
{
    if (reader->bytes)
        madvise((void *)reader->bytes, reader->size, MADV_DONTNEED);
    reader->visited = 0;
}

void store_note_visit(struct store_reader *reader, size_t size)
{
    enum { LEAST_MAPPED = 32 << 10, MOST_RESIDENT = 16 << 20 };
    reader->visited += MAX(size, LEAST_MAPPED);
    if (reader->visited >= MOST_RESIDENT)
        store_release_pages(reader);
}

bool store_next_record(struct store_cursor *cursor, struct store_record *record)
{
    while (cursor->span < cursor->end_span) {
        const struct store_span *span = &cursor->reader->spans.items[cursor->span];
        if (!cursor->position && !follows_previous(cursor, span)) {
            store_reject(cursor, span->chunk, "the chunk before this one is missing");
            return false;
        }
        uint32_t start = MAX(cursor->position, (uint32_t)sizeof *span->chunk);
        uint32_t used = OBSERVE(span->chunk->used);
        if (start == used) {
            store_note_visit(cursor->reader, span->size);
            cursor->span++;
            cursor->position = 0;
            continue;
        }
        const char *data = (const char *)span->chunk + start;
        __builtin_prefetch(data + 1024); /* each record's place depends on the one before */
        uint32_t end = MIN(used, span->size);
        uint32_t head = start + 8 <= end ? *(const uint32_t *)data : 0;
        *record = (struct store_record){STORE_HEAD_TYPE(head), data, STORE_HEAD_SIZE(head),
                                        span->chunk->address + start};
        bool known = record->type > STORE_PADDING && record->type < STORE_TYPE_END;
        if (!record->size || record->size > end - start || (known && !is_whole(record))) {
            store_reject(cursor, data, "a record is damaged");
            return false;
        }
        cursor->position = start + (uint32_t)record->size;
        if (known)
            return true;
    }
    return false;
}

const char *store_second_string(const char *text)
{
    return text + strlen(text) + 1;
}

static bool starts_with(const char *path, const char *magic)
{
    char start[16];
    text_read_file(path, start, sizeof start);
    return text_after(start, magic);
}

bool store_is_job_file(const char *path)
{
    return starts_with(path, STORE_JOB_MAGIC);
}

bool store_is_run_file(const char *path)
{
    return starts_with(path, STORE_JOB_MAGIC) || starts_with(path, STORE_MAGIC);
}
