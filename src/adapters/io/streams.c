/* The C library's streams, apart from formatted text. */
#define __NO_INLINE__ 1 /* stdio.h would define some of these */

#include "adapters/io/streams.h"

#include <string.h>

THREAD_LOCAL const FILE *io_stream_with_repeat;

/* The C library's routine is faster than the runtime's own strlen. */
static int64_t length_of(const char *text)
{
    return (int64_t)strnlen(text, PTRDIFF_MAX - 1);
}

#define ON(stream, name, function, type, parameters, arguments, bytes) \
    IO_WRAPPER(type, name, parameters,                                 \
               IO_ACCESS(function, io_stream_descriptor(stream), RT_NEXT(name) arguments, bytes))
#define READ(name, function, type, parameters, arguments, bytes) \
    ON(in, name, function, type, parameters, arguments, io_new_bytes(in, (int64_t)(bytes)))
#define WRITE(name, ...) ON(out, name, __VA_ARGS__)
#define WITH_UNLOCKED(macro, name, ...) macro(name, __VA_ARGS__) macro(name##_unlocked, __VA_ARGS__)
#define FORTIFIED(macro, name, ...) \
    macro(__##name##_chk, __VA_ARGS__) macro(__##name##_unlocked_chk, __VA_ARGS__)

WITH_UNLOCKED(READ, fread, fread, size_t, (void *to, size_t size, size_t n, FILE *in),
              (to, size, n, in), (result * size))
FORTIFIED(READ, fread, fread, size_t, (void *to, size_t room, size_t size, size_t n, FILE *in),
          (to, room, size, n, in), (result * size))
WITH_UNLOCKED(READ, fgets, fgets, char *, (char *to, int n, FILE *in), (to, n, in),
              result ? length_of(result) : 0)
FORTIFIED(READ, fgets, fgets, char *, (char *to, size_t room, int n, FILE *in), (to, room, n, in),
          result ? length_of(result) : 0)
READ(getline, getline, ssize_t, (char **to, size_t *room, FILE *in), (to, room, in), MAX(result, 0))

#define READ_UNTIL(name)                                                       \
    READ(name, getline, ssize_t, (char **to, size_t *room, int end, FILE *in), \
         (to, room, end, in), MAX(result, 0))
READ_UNTIL(getdelim)
READ_UNTIL(__getdelim)

#define READ_ONE(name, ...) READ(name, fgetc, int, (FILE * in), (in), result != EOF)
WITH_UNLOCKED(READ_ONE, fgetc, )
WITH_UNLOCKED(READ_ONE, getc, )
READ_ONE(_IO_getc, )
ON(stdin, getchar, fgetc, int, (void), (), io_new_bytes(stdin, result != EOF))

IO_WRAPPER(int, ungetc, (int c, FILE *in), int result = RT_NEXT(ungetc)(c, in);
           io_stream_with_repeat = result != EOF ? in : io_stream_with_repeat)

WITH_UNLOCKED(WRITE, fwrite, fwrite, size_t, (const void *from, size_t size, size_t n, FILE *out),
              (from, size, n, out), (result * size))
WITH_UNLOCKED(WRITE, fputs, fputs, int, (const char *text, FILE *out), (text, out),
              result < 0 ? IO_NO_BYTES : length_of(text))
ON(stdout, puts, puts, int, (const char *text), (text),
   result < 0 ? IO_NO_BYTES : length_of(text) + 1)

#define WRITE_ONE(name, ...) \
    WRITE(name, fputc, int, (int c, FILE *out), (c, out), result < 0 ? IO_NO_BYTES : 1)
WITH_UNLOCKED(WRITE_ONE, fputc, )
WITH_UNLOCKED(WRITE_ONE, putc, )
WRITE_ONE(_IO_putc, )
ON(stdout, putchar, fputc, int, (int c), (c), result < 0 ? IO_NO_BYTES : 1)

#define CONTROL(name, function, parameters, arguments) \
    ON(stream, name, function, int, parameters, arguments, IO_NO_BYTES)
WITH_UNLOCKED(CONTROL, fflush, fflush, (FILE * stream), (stream))
CONTROL(fseek, fseek, (FILE * stream, long offset, int whence), (stream, offset, whence))
CONTROL(fseeko, fseek, (FILE * stream, off_t offset, int whence), (stream, offset, whence))
CONTROL(fseeko64, fseek, (FILE * stream, off_t offset, int whence), (stream, offset, whence))
CONTROL(fsetpos, fseek, (FILE * stream, const fpos_t *at), (stream, at))
CONTROL(fsetpos64, fseek, (FILE * stream, const fpos64_t *at), (stream, at))

EXPORT void rewind(FILE *stream)
{
    IO_ACCESS(fseek, io_stream_descriptor(stream), (RT_NEXT(rewind)(stream), 0), IO_NO_BYTES);
    (void)result;
}

#define OPEN(name, function, spelled, parameters, arguments)                                      \
    IO_WRAPPER(FILE *, name, parameters,                                                          \
               IO_OPEN(function, RT_NEXT(name) arguments, io_stream_descriptor(result), spelled)) \
    IO_WRAPPER(                                                                                   \
        FILE *, name##64, parameters,                                                             \
        IO_OPEN(function, RT_NEXT(name##64) arguments, io_stream_descriptor(result), spelled))
OPEN(fopen, fopen, path, (const char *path, const char *mode), (path, mode))
OPEN(tmpfile, tmpfile, NULL, (void), ())
OPEN(freopen, freopen, path, (const char *path, const char *mode, FILE *stream),
     (path, mode, (io_forget(io_stream_descriptor(stream)), stream)))

#define CLOSE(name)                                                                \
    IO_WRAPPER(int, name, (FILE * stream),                                         \
               io_stream_with_repeat =                                             \
                   stream == io_stream_with_repeat ? NULL : io_stream_with_repeat; \
               IO_CLOSE(fclose, io_stream_descriptor(stream), RT_NEXT(name)(stream)))
CLOSE(fclose)
CLOSE(pclose)
