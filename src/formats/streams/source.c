/* An input's bytes, through zlib or zstd if they are compressed. */
#include "formats/streams/input.h"
#include "formats/streams/zstd.h"

#include "base/memory.h"
#include "base/progress.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

struct unpacker {
    z_stream gzip;
    struct ZSTD_DCtx_s *zstd;
    bool is_between_frames;
    struct zstd_bytes in;
    unsigned char bytes[128 << 10];
};

static void fail(struct source *source, struct error *error)
{
    source->error = error_wrap(error, source->input->path);
    source->ended = true;
}

static void meet_damage(struct source *source, const char *what)
{
    const struct zstd_bytes *in = &source->unpacker->in;
    fail(source, error_new("byte %" PRIu64 ": the compressed data %s",
                           source->taken - (in->size - in->used), what));
    struct error **kept = source->input->damage;
    if (kept) {
        error_free(*kept);
        *kept = source_end(source);
    }
}

void source_open(struct source *source, const struct input *input)
{
    *source = (struct source){input};
    if (input->packing == PACKING_NONE)
        return;
    struct unpacker *unpacker = source->unpacker = allocate(1, sizeof *unpacker);
    unpacker->in.bytes = unpacker->bytes;
    struct error *error = input->packing == PACKING_ZSTD ? zstd_unpacker_new(&unpacker->zstd)
                          : inflateInit2(&unpacker->gzip, MAX_WBITS + 16) != Z_OK
                              ? error_new("out of memory")
                              : NULL;
    if (error)
        fail(source, error);
}

static size_t take_stored(struct source *source, void *bytes, size_t size)
{
    if (!source->taken && !source->is_quiet)
        progress_start("Reading", source->input->size);
    ssize_t got = pread(source->input->fd, bytes, size, (off_t)source->taken);
    if (got < 0) {
        fail(source, error_new("%s", strerror(errno)));
        return 0;
    }
    source->taken += (size_t)got;
    if (!source->is_quiet)
        progress_add((size_t)got);
    return (size_t)got;
}

static bool step_zstd(struct unpacker *unpacker, struct zstd_bytes *out)
{
    enum zstd_step step = zstd_unpack(unpacker->zstd, &unpacker->in, out);
    unpacker->is_between_frames = step == ZSTD_STEP_ENDED_FRAME;
    return step != ZSTD_STEP_FAILED;
}

static bool step_gzip(struct unpacker *unpacker, struct zstd_bytes *out)
{
    z_stream *stream = &unpacker->gzip;
    stream->next_in = unpacker->bytes + unpacker->in.used;
    stream->avail_in = (uInt)(unpacker->in.size - unpacker->in.used);
    stream->next_out = out->bytes;
    stream->avail_out = (uInt)MIN(out->size, UINT32_MAX);
    int status = inflate(stream, Z_NO_FLUSH);
    unpacker->in.used = (size_t)(stream->next_in - unpacker->bytes);
    out->used = (size_t)(stream->next_out - (Bytef *)out->bytes);
    unpacker->is_between_frames = status == Z_STREAM_END;
    return status == Z_STREAM_END ? inflateReset(stream) == Z_OK
                                  : status == Z_OK || status == Z_BUF_ERROR;
}

static size_t unpack(struct source *source, void *bytes, size_t size)
{
    struct unpacker *unpacker = source->unpacker;
    struct zstd_bytes *in = &unpacker->in;
    if (in->used == in->size) {
        in->size = take_stored(source, unpacker->bytes, sizeof unpacker->bytes);
        in->used = 0;
    }
    source->ended |= !in->size && unpacker->is_between_frames;
    if (source->ended)
        return 0;
    struct zstd_bytes out = {bytes, size};
    if (!(unpacker->zstd ? step_zstd(unpacker, &out) : step_gzip(unpacker, &out)))
        meet_damage(source, "is damaged");
    else if (!in->size && !out.used && !unpacker->is_between_frames)
        meet_damage(source, "ends too soon");
    else if (source->given + out.used > MAX(ALWAYS_UNPACKED, HIGHEST_RATIO * source->input->size))
        fail(source, error_new("it unpacks to more than 1 GiB and %d times its size, the most that "
                               "Stave takes; unpack it first if that is right",
                               HIGHEST_RATIO));
    return out.used;
}

size_t source_read(struct source *source, void *bytes, size_t size)
{
    size_t done = 0;
    while (done < size && !source->ended) {
        char *to = (char *)bytes + done;
        size_t got = source->unpacker ? unpack(source, to, size - done)
                                      : take_stored(source, to, size - done);
        source->ended |= !got && !source->unpacker;
        source->given += got;
        done += got;
    }
    return done;
}

struct error *source_end(struct source *source)
{
    struct error *error = source->error;
    source->error = NULL;
    return error;
}

void source_close(struct source *source)
{
    if (source->unpacker && source->unpacker->zstd)
        zstd_unpacker_free(source->unpacker->zstd);
    else if (source->unpacker)
        inflateEnd(&source->unpacker->gzip);
    if (source->taken && !source->is_quiet)
        progress_end();
    free(source->unpacker);
    error_free(source->error);
    *source = (struct source){0};
}
