/* The calls on descriptors. C++ file streams, Fortran units and Python's files all end in these. */
#include "adapters/io/calls.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

typedef const struct iovec *pieces;

#define TRANSFER(name, function, parameters, arguments) \
    IO_WRAPPER(ssize_t, name, parameters, IO_ACCESS(function, fd, RT_NEXT(name) arguments, result))
#define WITH_64(macro, name, ...) macro(name, __VA_ARGS__) macro(name##64, __VA_ARGS__)

TRANSFER(read, read, (int fd, void *to, size_t n), (fd, to, n))
TRANSFER(__read_chk, read, (int fd, void *to, size_t n, size_t room), (fd, to, n, room))
WITH_64(TRANSFER, pread, pread, (int fd, void *to, size_t n, off_t at), (fd, to, n, at))
TRANSFER(__pread_chk, pread, (int fd, void *to, size_t n, off_t at, size_t room),
         (fd, to, n, at, room))
TRANSFER(__pread64_chk, pread, (int fd, void *to, size_t n, off_t at, size_t room),
         (fd, to, n, at, room))
TRANSFER(readv, readv, (int fd, pieces to, int n), (fd, to, n))
WITH_64(TRANSFER, preadv, preadv, (int fd, pieces to, int n, off_t at), (fd, to, n, at))
TRANSFER(preadv2, preadv, (int fd, pieces to, int n, off_t at, int how), (fd, to, n, at, how))
TRANSFER(preadv64v2, preadv, (int fd, pieces to, int n, off_t at, int how), (fd, to, n, at, how))

TRANSFER(write, write, (int fd, const void *from, size_t n), (fd, from, n))
WITH_64(TRANSFER, pwrite, pwrite, (int fd, const void *from, size_t n, off_t at), (fd, from, n, at))
TRANSFER(writev, writev, (int fd, pieces from, int n), (fd, from, n))
WITH_64(TRANSFER, pwritev, pwritev, (int fd, pieces from, int n, off_t at), (fd, from, n, at))
TRANSFER(pwritev2, pwritev, (int fd, pieces from, int n, off_t at, int how), (fd, from, n, at, how))
TRANSFER(pwritev64v2, pwritev, (int fd, pieces from, int n, off_t at, int how),
         (fd, from, n, at, how))

#define COPY(name, function, parameters, arguments)                                       \
    EXPORT ssize_t name parameters                                                        \
    {                                                                                     \
        uint32_t source = io_programs_file(from), target = io_programs_file(to);          \
        bool entered = (source || target) && io_enter(IO_##function, ARCH_RETURN_SLOT()); \
        ssize_t result = RT_NEXT(name) arguments;                                         \
        if (entered)                                                                      \
            io_leave_copy(IO_##function, ARCH_RETURN_SLOT(), source, target, result);     \
        return result;                                                                    \
    }
WITH_64(COPY, sendfile, sendfile, (int to, int from, off_t *at, size_t n), (to, from, at, n))
COPY(copy_file_range, copy_file_range,
     (int from, off_t *from_at, int to, off_t *to_at, size_t n, unsigned how),
     (from, from_at, to, to_at, n, how))

#define CONTROL(name, function, type, parameters, arguments) \
    IO_WRAPPER(type, name, parameters,                       \
               IO_ACCESS(function, fd, RT_NEXT(name) arguments, IO_NO_BYTES))
WITH_64(CONTROL, lseek, lseek, off_t, (int fd, off_t offset, int whence), (fd, offset, whence))
CONTROL(fsync, fsync, int, (int fd), (fd))
CONTROL(fdatasync, fdatasync, int, (int fd), (fd))
WITH_64(CONTROL, ftruncate, ftruncate, int, (int fd, off_t size), (fd, size))
WITH_64(CONTROL, fallocate, fallocate, int, (int fd, int how, off_t at, off_t n), (fd, how, at, n))
WITH_64(CONTROL, posix_fallocate, posix_fallocate, int, (int fd, off_t at, off_t n), (fd, at, n))

#define OPEN(name, function, parameters, arguments) \
    IO_WRAPPER(int, name, parameters,               \
               IO_OPEN(function, RT_NEXT(name) arguments, result, PATH_OF_##function))
#define PATH_OF_open path
#define PATH_OF_creat path
#define PATH_OF_openat (result >= 0 && (at == AT_FDCWD || *path == '/') ? path : NULL)
#define PATH_OF_mkstemp NULL

/* The argument after `flags`. Where there is none, nobody looks at it. */
#define MODE                                \
    ({                                      \
        va_list rest;                       \
        va_start(rest, flags);              \
        mode_t mode = va_arg(rest, mode_t); \
        va_end(rest);                       \
        mode;                               \
    })
WITH_64(OPEN, open, open, (const char *path, int flags, ...), (path, flags, MODE))
WITH_64(OPEN, openat, openat, (int at, const char *path, int flags, ...), (at, path, flags, MODE))
OPEN(__open_2, open, (const char *path, int flags), (path, flags))
OPEN(__open64_2, open, (const char *path, int flags), (path, flags))
OPEN(__openat_2, openat, (int at, const char *path, int flags), (at, path, flags))
OPEN(__openat64_2, openat, (int at, const char *path, int flags), (at, path, flags))
WITH_64(OPEN, creat, creat, (const char *path, mode_t mode), (path, mode))
WITH_64(OPEN, mkstemp, mkstemp, (char *pattern), (pattern))
WITH_64(OPEN, mkostemp, mkstemp, (char *pattern, int flags), (pattern, flags))
WITH_64(OPEN, mkstemps, mkstemp, (char *pattern, int suffix), (pattern, suffix))
WITH_64(OPEN, mkostemps, mkstemp, (char *pattern, int suffix, int flags), (pattern, suffix, flags))

IO_WRAPPER(int, close, (int fd), IO_CLOSE(close, fd, RT_NEXT(close)(fd)))

/* The rest are not recorded, but change what descriptors stand for. */

IO_WRAPPER(int, dup2, (int old, int fd), int result = RT_NEXT(dup2)(old, fd); io_forget(fd))
IO_WRAPPER(int, dup3, (int old, int fd, int flags), int result = RT_NEXT(dup3)(old, fd, flags);
           io_forget(fd))
IO_WRAPPER(int, close_range, (unsigned first, unsigned last, int flags),
           int result = RT_NEXT(close_range)(first, last, flags);
           io_forget_range(first, last))

void closefrom(int first);
EXPORT void closefrom(int first)
{
    RT_NEXT(closefrom)(first);
    io_forget_range((unsigned)MAX(first, 0), UINT_MAX);
}

/* From here on the C library closes the descriptor by itself. */
IO_WRAPPER(DIR *, fdopendir, (int fd), DIR *result = RT_NEXT(fdopendir)(fd); io_forget(fd))
