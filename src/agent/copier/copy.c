#include "agent/copier/copy.h"

#include "base/syscall.h"
#include "store/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    SMALL_TRACE = 1 << 20,
    SPARE_ROOM = 4 << 20,   /* for the profile to go on in, when the trace has filled the disk */
    SCARCE_ROOM = 64 << 20, /* below this, writers may be waiting for more */
};

static bool put(const struct copy *copy, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(copy->fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

/* A client writes back in any order, so other nodes see the steps in theirs only with this. */
static bool settle(const struct copy *copy)
{
    return !fdatasync(copy->fd) || errno == EINVAL || errno == ENOSYS;
}

static bool put_header(const struct copy *copy)
{
    struct store_header header = *copy->stage.file.header;
    header.allocated = copy->size;
    return put(copy, &header, sizeof header, 0);
}

static bool is_wanted(const struct copy *copy, const struct staged_chunk *chunk)
{
    return chunk->image && !(copy->drops_trace && staged_block(chunk));
}

/* A new or overwritten chunk first appears empty, since a reader takes other bytes for damage. */
static bool announce_chunks(struct copy *copy)
{
    bool has_news = false;
    ARRAY_EACH (chunk, copy->stage.chunks) {
        if (!chunk->is_new || !is_wanted(copy, chunk))
            continue;
        if (!has_news) {
            if (copy->size < copy->stage.scanned && ftruncate(copy->fd, (off_t)copy->stage.scanned))
                return false;
            copy->size = copy->stage.scanned;
            if (!put_header(copy))
                return false;
        }
        has_news = true;
        struct store_chunk empty = *(const struct store_chunk *)chunk->image;
        empty.used = sizeof empty;
        if (!put(copy, &empty, sizeof empty, chunk->offset))
            return false;
    }
    return !has_news || settle(copy);
}

static bool put_body(const struct copy *copy, const struct staged_chunk *chunk)
{
    static char piece[1 << 20];
    struct extent body = chunk->body;
    if (chunk->kind != CHUNK_CHANNEL)
        return put(copy, chunk->image + body.from, body.to - body.from, chunk->offset + body.from);
    for (uint64_t at = chunk->offset + body.from, end = chunk->offset + body.to; at < end;) {
        ssize_t got = pread(STORE_STAGE_FD, piece, MIN(sizeof piece, end - at), (off_t)at);
        if (got <= 0 || !put(copy, piece, (size_t)got, at))
            return false;
        at += (size_t)got;
    }
    return true;
}

/* First pages go last, since they have the lengths. */
static bool put_chunks(struct copy *copy)
{
    if (!announce_chunks(copy))
        return false;
    bool has_bodies = false;
    ARRAY_EACH (chunk, copy->stage.chunks) {
        if (!chunk->body.to || !is_wanted(copy, chunk))
            continue;
        has_bodies = true;
        if (!put_body(copy, chunk))
            return false;
    }
    if (has_bodies && !settle(copy))
        return false;
    ARRAY_EACH (chunk, copy->stage.chunks)
        if (chunk->has_new_head && is_wanted(copy, chunk) &&
            !put(copy, chunk->image, STORE_PAGE, chunk->offset))
            return false;
    return true;
}

/* Only writing finds out about a quota, and by then the trace has taken all of it. */
static void hold_spare(struct copy *copy)
{
    copy->has_tried_spare = true;
    AUTO_FREE char *path = format_string("%s/.spare-XXXXXX", copy->directory);
    AUTO_FREE char *zeros = allocate(SPARE_ROOM, 1);
    int fd = mkstemp(path);
    if (fd < 0)
        return;
    unlink(path);
    if (write(fd, zeros, SPARE_ROOM) == SPARE_ROOM && !fdatasync(fd))
        copy->spare = fd;
    else
        close(fd);
}

static void release_spare(struct copy *copy)
{
    if (copy->spare)
        close(copy->spare);
    copy->spare = 0;
}

/* The file has holes, which will take room too. */
static void note_room(const struct copy *copy)
{
    struct statvfs disk = {0};
    struct stat file = {0};
    fstatvfs(copy->fd, &disk);
    fstat(copy->fd, &file);
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize + (uint64_t)file.st_blocks * S_BLKSIZE +
                    (copy->spare ? SPARE_ROOM : 0);
    PUBLISH(copy->stage.file.header->copy.room, disk.f_blocks ? room : UINT64_MAX);
}

static bool try_update(struct copy *copy, uint64_t ticks, bool is_last)
{
    struct store_copy *state = &copy->stage.file.header->copy;
    uint64_t ticks_before = state->ticks;
    errno = 0;
    if (put_chunks(copy)) {
        state->ticks = ticks;
        state->error = 0;
        state->state = is_last ? STORE_COPY_CLOSED : STORE_COPY_OPEN;
        if (put_header(copy) && settle(copy))
            return true;
    }
    state->ticks = ticks_before;
    state->error = errno ? errno : EIO;
    state->state = STORE_COPY_OPEN;
    return false;
}

void copy_update(struct copy *copy, bool is_last)
{
    struct store_header *header = copy->stage.file.header;
    uint64_t ticks = clock_ticks(header->clock), size_before = copy->size;
    stage_read(&copy->stage);
    if (header->trace.limit && copy->stage.scanned > SMALL_TRACE && !copy->has_tried_spare)
        hold_spare(copy);
    bool copied = try_update(copy, ticks, is_last);
    if (!copied && header->trace.limit && !copy->drops_trace) {
        copy->drops_trace = true;
        release_spare(copy);
        store_trace_stop(&copy->stage.file, header->copy.error, MAX(header->copy.ticks, 1));
        copied = try_update(copy, ticks, is_last);
    }
    if (copied)
        stage_release(&copy->stage);
    else if (put_header(copy))
        settle(copy);
    if (!copied || copy->size != size_before ||
        store_stage_free_bytes(&copy->stage.file) < SCARCE_ROOM)
        note_room(copy);
    if (is_last) {
        release_spare(copy);
        close(copy->fd);
        close(copy->claim);
    }
}

/* 0, or EBUSY if the file is another copier's, which may have been killed, or another errno. */
static int take_file(struct copy *copy, const char *path, struct store_header *found)
{
    struct sockaddr_un address;
    socklen_t size = store_stage_address(hash_bytes(HASH_SEED, path, strlen(path)), &address);
    copy->claim = socket(AF_UNIX, SOCK_STREAM, 0);
    long fd = bind(copy->claim, (const struct sockaddr *)&address, size)
                  ? errno == EADDRINUSE ? -EBUSY : -errno
                  : sys_open(path, O_RDWR | O_CREAT | O_EXCL);
    *found = (struct store_header){0};
    if (fd == -EEXIST && (fd = sys_open(path, O_RDWR)) >= 0 &&
        (read((int)fd, found, sizeof *found) != sizeof *found ||
         found->copy.state != STORE_COPY_CLOSED)) {
        close((int)fd);
        fd = -EBUSY;
    }
    if (fd < 0)
        close(copy->claim);
    copy->fd = (int)fd;
    return fd < 0 ? (int)-fd : 0;
}

bool copy_open(struct copy *copy, const char *directory, enum store_clock clock)
{
    *copy = (struct copy){.directory = directory};
    AUTO_FREE char *stage_path = format_string("/proc/self/fd/%d", STORE_STAGE_FD);
    if (fchmod(STORE_STAGE_FD, S_IRUSR | S_IWUSR) ||
        store_file_open(&copy->stage.file, stage_path, clock))
        return false;
    struct store_header *header = copy->stage.file.header, found;
    unsigned number = 0;
    int error;
    do {
        char path[PATH_MAX];
        struct text text = text_in(path, sizeof path);
        store_node_path(&text, directory, ++number);
        error = text.length + 1 == text.capacity ? ENAMETOOLONG : take_file(copy, path, &found);
    } while (error == EBUSY);
    if (error)
        return false;
    if (found.copy.state)
        *header = found;
    header->copy.state = STORE_COPY_OPEN;
    header->copy.number = number;
    header->copy.backlog = 0;
    copy->size = copy->stage.scanned = MAX(header->allocated, STORE_PAGE);
    if (ftruncate(STORE_STAGE_FD, (off_t)copy->size) || !put_header(copy) ||
        ftruncate(copy->fd, (off_t)copy->size))
        return false;
    note_room(copy);
    stage_inherit_ring(&copy->stage, copy->fd);
    return true;
}
