#include "store/writer.h"

#include "base/secrets.h"
#include "base/syscall.h"
#include "base/text.h"
#include "store/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

enum {
    CACHE_LINE = 64,
    LARGEST_STEP = 8, /* chunks double from one page up to a page << this */
};

static struct store_chunk **earlier_chunk(struct store_chunk *chunk)
{
    return (struct store_chunk **)((char *)chunk + chunk->size - STORE_CHUNK_TRAILER);
}

/* For file systems without fallocate. */
static long write_zeros(long fd, uint64_t offset, uint64_t size)
{
    static const char zeros[STORE_PAGE];
    /* Other processes may have filled the header already; its last byte is always zero. */
    for (uint64_t done = offset ? 0 : size - 1; done < size;) {
        long written = SYS(pwrite64, fd, zeros, MIN(sizeof zeros, size - done), offset + done);
        if (written <= 0)
            return written ? written : -ENOSPC;
        done += (uint64_t)written;
    }
    return 0;
}

static long map(long fd, uint64_t offset, uint64_t size)
{
    long address = SYS(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    if (address >= 0) {
        SYS(madvise, address, size, MADV_DONTFORK);
        /* Read-ahead would fill the page cache with the zeros of other writers' chunks. */
        SYS(madvise, address, size, MADV_RANDOM);
    }
    return address;
}

/* Allocates on disk first: a store into a hole of a full disk would raise SIGBUS. */
static long allocate_and_map(long fd, uint64_t offset, uint64_t size)
{
    struct rlimit limit = {0};
    if (!SYS(getrlimit, RLIMIT_FSIZE, &limit) && offset + size > limit.rlim_cur)
        return -EFBIG; /* trying would raise SIGXFSZ */
    long result;
    do
        result = SYS(fallocate, fd, 0, offset, size);
    while (result == -EINTR);
    if (result == -EOPNOTSUPP)
        result = write_zeros(fd, offset, size);
    return result < 0 ? result : map(fd, offset, size);
}

static uint64_t inode_of(long fd)
{
    struct stat status = {0};
    SYS(fstat, fd, &status);
    return status.st_ino;
}

static void describe_node(struct store_header *header)
{
    struct utsname system = {0};
    SYS(uname, &system);
    memcpy(header->host, system.nodename, sizeof system.nodename);
    char boot_id[sizeof header->boot_id] = {0};
    text_read_file("/proc/sys/kernel/random/boot_id", boot_id,
                   sizeof "01234567-0123-0123-0123-0123456789ab");
    memcpy(header->boot_id, boot_id, sizeof boot_id);
}

static int open_named(struct store_file *file, enum store_clock clock)
{
    long fd = sys_open(file->path, O_RDWR | O_CREAT);
    if (fd < 0)
        return (int)-fd;
    file->inode = inode_of(fd);
    file->copier = 0;
    long address = allocate_and_map(fd, 0, STORE_PAGE);
    SYS(close, fd);
    if (address < 0)
        return (int)-address;

    /* Processes that race here all write the same bytes, and the first one's clock counts. */
    struct store_header *header = (struct store_header *)address;
    if (!OBSERVE(header->clock)) {
        describe_node(header);
        header->version = STORE_VERSION;
        CPU_ORDER_STORES();
        memcpy(header->magic, STORE_MAGIC, sizeof header->magic);
        uint32_t unset = STORE_CLOCK_UNSET;
        ATOMIC_REPLACE(header->clock, &unset, clock ? clock : clock_best());
    }
    file->header = header;
    return 0;
}

int store_file_open(struct store_file *file, const char *path, enum store_clock clock)
{
    struct text text = text_in(file->path, sizeof file->path);
    text_add(&text, path);
    return text.length + 1 == text.capacity ? ENAMETOOLONG : open_named(file, clock);
}

int store_file_adopt(struct store_file *file, long fd)
{
    long address = map(fd, 0, STORE_PAGE);
    if (address < 0)
        return (int)-address;
    file->inode = inode_of(fd);
    file->header = (struct store_header *)address;
    return 0;
}

void store_node_path(struct text *text, const char *directory, unsigned number)
{
    struct store_header node = {0};
    describe_node(&node);
    node.boot_id[8] = '\0'; /* enough to part two nodes that are both called localhost */
    const char *parts[] = {directory, "/", text_base_name(node.host), "-", node.boot_id};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        text_add(text, parts[i]);
    if (number) {
        text_add(text, ".");
        text_add_number(text, number, 10);
    }
    text_add(text, STORE_SUFFIX);
}

size_t store_host_length(const char *name)
{
    const char *dash = NULL, *suffix = NULL;
    for (const char *at = name; *at; at++) {
        dash = *at == '-' ? at : dash;
        suffix = *at == '.' ? text_after(at, STORE_SUFFIX) : suffix;
    }
    return dash && suffix && !*suffix && *name != '.' ? (size_t)(dash - name) : 0;
}

int store_file_open_node(struct store_file *file, const char *directory, enum store_clock clock)
{
    struct text text = text_in(file->path, sizeof file->path);
    store_node_path(&text, directory, 0);
    return text.length + 1 == text.capacity ? ENAMETOOLONG : open_named(file, clock);
}

void store_file_close(struct store_file *file)
{
    if (file->header)
        SYS(munmap, file->header, STORE_PAGE);
    file->header = NULL;
}

long store_file_reopen(const struct store_file *file)
{
    long fd = sys_open(file->path, O_RDWR);
    if (fd < 0 || inode_of(fd) == file->inode)
        return fd;
    SYS(close, fd);
    return -ESTALE;
}

void *store_file_map(const struct store_file *file, uint64_t offset, size_t size)
{
    long fd = store_file_reopen(file);
    if (fd < 0)
        return NULL;
    long address = map(fd, offset, size);
    SYS(close, fd);
    return address < 0 ? NULL : (void *)address;
}

void store_stream_open(struct store_stream *stream, const struct store_file *file)
{
    *stream = (struct store_stream){.file = file, .id = ATOMIC_ADD(file->header->streams, 1) + 1};
}

static long claim_chunk(const struct store_file *file, uint64_t size, uint64_t *offset)
{
    if (file->copier && store_stage_free_bytes(file) < size)
        return -ENOSPC;
    long fd = store_file_reopen(file);
    if (fd < 0)
        return fd;
    *offset = STORE_PAGE + ATOMIC_ADD(file->header->claimed, size);
    long address = allocate_and_map(fd, *offset, size);
    SYS(close, fd);
    uint64_t known = 0;
    while (address >= 0 && known < *offset + size &&
           !ATOMIC_REPLACE(file->header->allocated, &known, *offset + size))
        continue;
    return address;
}

static bool add_chunk(struct store_stream *stream, size_t room)
{
    if (stream->error)
        return false;
    uint32_t sequence = stream->chunk ? stream->chunk->sequence + 1 : 0;
    uint64_t needed = ROUND_UP(sizeof(struct store_chunk) + room + STORE_CHUNK_TRAILER, STORE_PAGE);
    uint64_t size = MAX(needed, (uint64_t)STORE_PAGE << MIN(sequence, LARGEST_STEP));
    uint64_t offset = 0;
    long address = claim_chunk(stream->file, size, &offset);
    if (address < 0) {
        /* Descriptors may be free again soon. Space seldom is, and each try wastes a claim. */
        if (address != -EMFILE && address != -ENFILE)
            stream->error = (int)-address;
        return false;
    }
    struct store_chunk *chunk = (struct store_chunk *)address;
    *chunk = (struct store_chunk){
        .stream = stream->id,
        .sequence = sequence,
        .size = (uint32_t)size,
        .used = sizeof *chunk,
        .offset = offset,
        .address = (uint64_t)address,
        .anchor = clock_anchor(stream->file->header->clock),
    };
    *earlier_chunk(chunk) = stream->chunk;
    PUBLISH(chunk->magic, STORE_CHUNK_MAGIC);
    stream->chunk = chunk;
    return true;
}

bool store_stream_reserve(struct store_stream *stream, size_t size)
{
    const struct store_chunk *chunk = stream->chunk;
    return (chunk && chunk->used + size + STORE_CHUNK_TRAILER <= chunk->size) ||
           add_chunk(stream, size);
}

void *store_begin(struct store_stream *stream, enum store_type type, size_t size)
{
    size = ROUND_UP(size, 8);
    size_t alignment = type == STORE_NODE || type == STORE_LOCATION ? CACHE_LINE : 8;
    if (size > STORE_MAX_RECORD || !store_stream_reserve(stream, size + alignment - 8))
        return NULL;
    struct store_chunk *chunk = stream->chunk;
    uint32_t *head = (uint32_t *)((char *)chunk + chunk->used);
    size_t gap = -(size_t)chunk->used & (alignment - 1);
    if (gap) {
        *head = STORE_HEAD(STORE_PADDING, gap);
        head += gap / sizeof *head;
    }
    *head = STORE_HEAD(type, size);
    return head;
}

void store_commit(struct store_stream *stream, const void *record)
{
    size_t start = (size_t)((const char *)record - (char *)stream->chunk);
    PUBLISH(stream->chunk->used, (uint32_t)(start + STORE_HEAD_SIZE(*(const uint32_t *)record)));
}

bool store_append_text(struct store_stream *stream, enum store_type type, const void *fixed,
                       size_t fixed_size, const char *first, const char *second)
{
    const size_t head = sizeof(uint32_t);
    size_t first_size = strlen(first) + 1, second_size = strlen(second) + 1;
    char *record = store_begin(stream, type, fixed_size + first_size + second_size);
    if (!record)
        return false;
    memcpy(record + head, (const char *)fixed + head, fixed_size - head);
    memcpy(record + fixed_size, first, first_size);
    memcpy(record + fixed_size + first_size, second, second_size);
    store_commit(stream, record);
    return true;
}

bool store_append_fact(struct store_stream *stream, const char *name, const char *value)
{
    const struct store_fact fact = {0};
    return store_append_text(stream, STORE_FACT, &fact, sizeof fact, name, value);
}

bool store_append_argument(struct store_stream *stream, const char *previous, const char *word)
{
    static const char name[] = "argument";
    size_t safe = secret_safe_length(previous, word);
    struct store_fact *fact = store_begin(
        stream, STORE_FACT, sizeof *fact + sizeof name + safe + sizeof SECRET_PLACEHOLDER);
    if (!fact)
        return false;
    memcpy(fact->text, name, sizeof name);
    memcpy(fact->text + sizeof name, word, safe);
    if (word[safe])
        memcpy(fact->text + sizeof name + safe, SECRET_PLACEHOLDER, sizeof SECRET_PLACEHOLDER);
    store_commit(stream, fact);
    return true;
}

bool store_append_anchor(struct store_stream *stream)
{
    struct store_anchor_record *record = store_begin(stream, STORE_ANCHOR, sizeof *record);
    if (!record)
        return false;
    record->anchor = clock_anchor(stream->file->header->clock);
    store_commit(stream, record);
    return true;
}

uint64_t store_offset(const struct store_stream *stream, const void *record)
{
    return stream->chunk->offset + (uint64_t)((const char *)record - (char *)stream->chunk);
}

void store_stream_close(struct store_stream *stream)
{
    while (stream->chunk) {
        struct store_chunk *chunk = stream->chunk;
        size_t size = chunk->size;
        stream->chunk = *earlier_chunk(chunk);
        if (stream->file->copier)
            PUBLISH(*earlier_chunk(chunk), (struct store_chunk *)STORE_CHUNK_LEFT);
        SYS(munmap, chunk, size);
    }
}
