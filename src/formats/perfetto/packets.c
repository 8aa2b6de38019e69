#include "formats/perfetto/packets.h"

#include "base/varint.h"
#include "formats/perfetto/perfetto.h"
#include "formats/streams/zstd.h"

#include <inttypes.h>
#include <zlib.h>

enum { LONGEST_MIB = 64, PIECE = 256 << 10, POOL = 64 << 10 };

/* Most packets are decoded within this, and then forgotten at once. */
struct pool {
    size_t used;
    struct arena overflow;
    _Alignas(max_align_t) char bytes[POOL];
};

struct stream {
    struct error *(*take)(void *context, const Pf__Packet *packet);
    void *context;
    struct pool pool;
    ARRAY(uint8_t) bytes, opened;
    uint64_t offset; /* of the packet, in the file */
    uint64_t all_opened;
};

static void *pool_take(void *context, size_t size)
{
    struct pool *pool = context;
    size = ROUND_UP(size, _Alignof(max_align_t));
    if (size > POOL - pool->used)
        return arena_allocate(&pool->overflow, size);
    pool->used += size;
    return pool->bytes + pool->used - size;
}

static void pool_keep(void *context, void *memory)
{
    (void)context, (void)memory;
}

/* Null if it is no packet. It lasts until the next is decoded. */
static const Pf__Packet *decode(struct pool *pool, const uint8_t *bytes, size_t size)
{
    pool->used = 0;
    arena_free(&pool->overflow);
    return pf__packet__unpack(&(ProtobufCAllocator){pool_take, pool_keep, pool}, size, bytes);
}

enum framing { FRAME_WHOLE, FRAME_PARTIAL, FRAME_WRONG };

/* Finds the packet whose tag is at *at, and moves that to its start. */
static enum framing frame(const uint8_t **at, const uint8_t *end, size_t *size)
{
    uint8_t head[1 + VARINT_LONGEST] = {0};
    memcpy(head, *at, MIN(sizeof head, (size_t)(end - *at)));
    const uint8_t *past = head + 1;
    *size = varint_take(&past);
    if (*head != PACKET_TAG || *size > (size_t)LONGEST_MIB << 20)
        return FRAME_WRONG;
    if ((size_t)(past - head) + *size > (size_t)(end - *at))
        return FRAME_PARTIAL;
    *at += past - head;
    return FRAME_WHOLE;
}

bool packets_recognise(const struct input *input)
{
    AUTO_FREE struct pool *pool = allocate(1, sizeof *pool);
    const uint8_t *at = (const uint8_t *)input->head, *end = at + input->head_size;
    bool is_known = false;
    enum framing framing = FRAME_WHOLE;
    size_t size = 0;
    for (; at < end && (framing = frame(&at, end, &size)) == FRAME_WHOLE; at += size) {
        const Pf__Packet *packet = decode(pool, at, size);
        if (!packet) {
            framing = FRAME_WRONG;
            break;
        }
        /* Later damage deserves a message of its own. */
        if ((is_known = packet->has_sequence || packet->track || packet->snapshot ||
                        packet->has_deflated || packet->has_zstd))
            break;
    }
    arena_free(&pool->overflow);
    /* A compressed packet may be longer than the head. Its field is 50 or 133. */
    if (!is_known && framing == FRAME_PARTIAL && end - at > 1 + VARINT_LONGEST + 2) {
        at++;
        varint_take(&at);
        return size > INPUT_HEAD_SIZE / 2 &&
               (!memcmp(at, "\x92\x03", 2) || !memcmp(at, "\xaa\x08", 2));
    }
    return is_known;
}

/* False if the bytes are damaged, or too many. It frees `zstd`, which is null for zlib's. */
static bool open_packed(struct stream *stream, ProtobufCBinaryData packed, struct ZSTD_DCtx_s *zstd,
                        size_t *size)
{
    z_stream zlib = {packed.data, (uInt)packed.len};
    struct zstd_bytes in = {packed.data, packed.len};
    bool goes_on = zstd || inflateInit2(&zlib, 32 + MAX_WBITS) == Z_OK;
    bool is_whole = false;
    for (*size = 0; goes_on && !is_whole && *size < (size_t)LONGEST_MIB << 20;) {
        ARRAY_EXTEND(stream->opened, *size + PIECE);
        struct zstd_bytes out = {stream->opened.items + *size, PIECE};
        if (zstd) {
            enum zstd_step step = zstd_unpack(zstd, &in, &out);
            is_whole = step == ZSTD_STEP_ENDED_FRAME && in.used == in.size;
            goes_on = step != ZSTD_STEP_FAILED && (out.used || in.used < in.size);
        } else {
            zlib.next_out = out.bytes;
            zlib.avail_out = PIECE;
            int status = inflate(&zlib, Z_NO_FLUSH);
            out.used = PIECE - zlib.avail_out;
            is_whole = status == Z_STREAM_END;
            goes_on = status == Z_OK;
        }
        *size += out.used;
    }
    zstd_unpacker_free(zstd);
    inflateEnd(&zlib);
    return is_whole;
}

static struct error *take_packet(struct stream *stream, const uint8_t *bytes, size_t size,
                                 bool is_inner)
{
    const Pf__Packet *packet = decode(&stream->pool, bytes, size);
    if (!packet)
        return error_new("the packet is damaged");
    if (!packet->has_deflated && !packet->has_zstd)
        return stream->take(stream->context, packet);
    if (is_inner)
        return error_new("a compressed packet holds another");
    struct ZSTD_DCtx_s *zstd = NULL;
    if (packet->has_zstd)
        TRY(zstd_unpacker_new(&zstd));
    if (!open_packed(stream, zstd ? packet->zstd : packet->deflated, zstd, &size))
        return error_new("the compressed packet is damaged, or holds more than %d MiB",
                         LONGEST_MIB);
    stream->all_opened += size;
    if (stream->all_opened > MAX(ALWAYS_UNPACKED, HIGHEST_RATIO * stream->offset))
        return error_new("the packets unpack to more than %d times their size, the most that "
                         "Stave reads",
                         HIGHEST_RATIO);
    const uint8_t *at = stream->opened.items, *end = at + size;
    for (; at < end; at += size) {
        if (frame(&at, end, &size) != FRAME_WHOLE)
            return error_new("the compressed packet does not hold whole packets");
        TRY(take_packet(stream, at, size, true));
    }
    return NULL;
}

static struct error *take_all(struct stream *stream, struct source *source, bool *was_cut)
{
    size_t kept = 0, size = 0;
    while (!source->ended) {
        ARRAY_EXTEND(stream->bytes, kept + MAX(size, PIECE));
        uint8_t *start = stream->bytes.items;
        const uint8_t *at = start;
        const uint8_t *end =
            at + kept + source_read(source, start + kept, stream->bytes.count - kept);
        for (const uint8_t *tag = at; at < end; tag = at += size) {
            enum framing framing = frame(&at, end, &size);
            if (framing == FRAME_WRONG)
                return *at == PACKET_TAG
                           ? error_new("a packet is longer than %d MiB, the most that "
                                       "Stave reads",
                                       LONGEST_MIB)
                           : error_new("no packet starts here");
            if (framing == FRAME_PARTIAL)
                break;
            TRY(take_packet(stream, at, size, false));
            stream->offset += (size_t)(at - tag) + size;
        }
        kept = (size_t)(end - at);
        memmove(start, at, kept);
    }
    *was_cut = kept;
    return NULL;
}

struct error *packets_read(const struct input *input,
                           struct error *(*take)(void *context, const Pf__Packet *packet),
                           void *context, bool *was_cut)
{
    AUTO_FREE struct stream *stream = allocate(1, sizeof *stream);
    stream->take = take;
    stream->context = context;
    AUTO_SOURCE source;
    source_open(&source, input);
    struct error *error = take_all(stream, &source, was_cut);
    AUTO_FREE char *place = format_string("%s: byte %" PRIu64, input->path, stream->offset);
    arena_free(&stream->pool.overflow);
    free(stream->bytes.items);
    free(stream->opened.items);
    return error ? error_wrap(error, place) : source_end(&source);
}
