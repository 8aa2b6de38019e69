#include "formats/streams/sink.h"

#include "base/memory.h"
#include "formats/streams/decimal.h"
#include "formats/streams/zstd.h"
#include "formats/totals/escape.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <unistd.h>
#include <yajl/yajl_gen.h>
#include <zlib.h>

enum { PIECE = 256 << 10 };

struct packer {
    z_stream gzip;
    struct ZSTD_CCtx_s *zstd;
    unsigned char bytes[PIECE];
};

void sink_start(struct sink *sink, int fd, enum packing packing)
{
    char *memory = allocate(PIECE, 1);
    *sink = (struct sink){memory, memory + PIECE, memory, fd, fd < 0 ? errno : 0};
    if (packing == PACKING_NONE)
        return;
    struct packer *packer = sink->packer = allocate(1, sizeof *packer);
    if (packing == PACKING_GZIP ? deflateInit2(&packer->gzip, Z_BEST_SPEED, Z_DEFLATED,
                                               MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) != Z_OK
                                : !(packer->zstd = zstd_packer_new()))
        sink->error = ENOMEM;
}

static void write_all(struct sink *sink, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size && !sink->error;) {
        ssize_t put = write(sink->fd, (const char *)bytes + done, size - done);
        if (put > 0)
            done += (size_t)put;
        else if (!put || errno != EINTR)
            sink->error = put ? errno : ENOSPC;
    }
}

static void pack_gzip(struct sink *sink, size_t size, bool is_last)
{
    z_stream *stream = &sink->packer->gzip;
    stream->next_in = (Bytef *)sink->memory;
    stream->avail_in = (uInt)size;
    do {
        stream->next_out = sink->packer->bytes;
        stream->avail_out = PIECE;
        deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH);
        write_all(sink, sink->packer->bytes, PIECE - stream->avail_out);
    } while (!stream->avail_out);
}

static void pack_zstd(struct sink *sink, size_t size, bool is_last)
{
    struct zstd_bytes in = {sink->memory, size};
    enum zstd_step step;
    do {
        struct zstd_bytes out = {sink->packer->bytes, PIECE};
        step = zstd_pack(sink->packer->zstd, &in, &out, is_last);
        if (step == ZSTD_STEP_FAILED)
            sink->error = ENOMEM;
        write_all(sink, out.bytes, out.used);
    } while (!sink->error && (is_last ? step == ZSTD_STEP_GOES_ON : in.used < in.size));
}

static void pass_on(struct sink *sink, bool is_last)
{
    size_t size = (size_t)(sink->at - sink->memory);
    sink->at = sink->memory;
    if (sink->error || !sink->packer)
        write_all(sink, sink->memory, size);
    else if (sink->packer->zstd)
        pack_zstd(sink, size, is_last);
    else
        pack_gzip(sink, size, is_last);
}

void sink_flush(struct sink *sink)
{
    pass_on(sink, false);
}

struct error *sink_finish(struct sink *sink)
{
    pass_on(sink, true);
    int error = sink->fd >= 0 && close(sink->fd) && !sink->error ? errno : sink->error;
    if (sink->packer && sink->packer->zstd)
        zstd_packer_free(sink->packer->zstd);
    else if (sink->packer)
        deflateEnd(&sink->packer->gzip);
    free(sink->packer);
    free(sink->memory);
    *sink = (struct sink){0};
    return error ? error_new("%s", strerror(error)) : NULL;
}

void sink_long_bytes(struct sink *sink, const void *bytes, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        sink_room(sink, 1);
        part = MIN(size - done, (size_t)(sink->end - sink->at));
        sink->at = mempcpy(sink->at, (const char *)bytes + done, part);
    }
}

/* Fills the `count` places before `end` with the number's last digits. Returns the others. */
static uint64_t put_digits(char *end, uint64_t number, unsigned count)
{
#define TENS(d) #d "0" #d "1" #d "2" #d "3" #d "4" #d "5" #d "6" #d "7" #d "8" #d "9"
    static const char pairs[] =
        TENS(0) TENS(1) TENS(2) TENS(3) TENS(4) TENS(5) TENS(6) TENS(7) TENS(8) TENS(9);
    for (; count >= 2; count -= 2, number /= 100)
        memcpy(end -= 2, &pairs[2 * (number % 100)], 2);
    if (count)
        end[-1] = (char)('0' + number % 10);
    return count ? number / 10 : number;
}

static unsigned count_digits(uint64_t number)
{
    /* 1233 / 4096 is just below the logarithm of 2. */
    unsigned fewest = (unsigned)(64 - __builtin_clzll(number | 1)) * 1233 >> 12;
    return fewest + ((number | 1) >= powers_of_ten[fewest]);
}

char *put_unsigned(char *at, uint64_t number)
{
    unsigned count = count_digits(number);
    put_digits(at + count, number, count);
    return at + count;
}

char *put_signed(char *at, int64_t number)
{
    *at = '-';
    return put_unsigned(at + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

char *put_fixed(char *at, int64_t number, unsigned decimals)
{
    uint64_t size = number < 0 ? -(uint64_t)number : (uint64_t)number;
    unsigned whole = MAX(count_digits(size), decimals + 1) - decimals;
    *at = '-';
    char *point = at + (number < 0) + whole;
    put_digits(point, put_digits(point + 1 + decimals, size, decimals), whole);
    *point = '.';
    return point + 1 + decimals;
}

void sink_real(struct sink *sink, double number)
{
    enum { ROOM = 32 };
    if (fabs(number) < 1e18 && number == floor(number)) {
        sink_signed(sink, (int64_t)number);
        return;
    }
    char *at = sink_room(sink, ROOM);
    int length = snprintf(at, ROOM, "%.15g", number);
    sink->at += strtod(at, NULL) == number ? length : snprintf(at, ROOM, "%.17g", number);
}

void sink_format(struct sink *sink, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        sink->error = ENOMEM;
        return;
    }
    sink_bytes(sink, text, (size_t)length);
    free(text);
}

void sink_escaped(struct sink *sink, const char *text, const char *const *sequences)
{
    AUTO_FREE char *escaped = text_escaped(text, sequences);
    sink_text(sink, escaped);
}

void sink_json(struct sink *sink, const char *text)
{
    AUTO_FREE char *quoted = json_quoted(text);
    sink_text(sink, quoted);
}

char *json_quoted(const char *text)
{
    yajl_gen writer = yajl_gen_alloc(NULL);
    const unsigned char *quoted;
    size_t length;
    yajl_gen_string(writer, (const unsigned char *)text, strlen(text));
    yajl_gen_get_buf(writer, &quoted, &length);
    char *copy = memcpy(allocate(length + 1, 1), quoted, length);
    yajl_gen_free(writer);
    return copy;
}
