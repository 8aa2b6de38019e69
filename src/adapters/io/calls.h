/* What the wrappers for POSIX and stdio share. The C library's streams reach the kernel without
 * passing the POSIX wrappers, and nothing is recorded inside MPI, so each byte counts once. */
#pragma once

#include "adapters/io/files.h"
#include "adapters/pthread/calls.h"
#include "runtime/calls.h"
#include "runtime/next.h"
#include "runtime/updates.h"

/* The regions. A function's 64-bit, fortified and unlocked forms share its own. */
// clang-format off
#define IO_POSIX_FUNCTIONS(X) \
    X(open, OPEN) X(openat, OPEN) X(creat, OPEN) X(mkstemp, OPEN) X(close, CLOSE) \
    X(read, READ) X(pread, READ) X(readv, READ) X(preadv, READ) \
    X(write, WRITE) X(pwrite, WRITE) X(writev, WRITE) X(pwritev, WRITE) \
    X(sendfile, WRITE) X(copy_file_range, WRITE) X(lseek, SEEK) X(fsync, FLUSH) \
    X(fdatasync, FLUSH) X(ftruncate, OTHER) X(fallocate, OTHER) X(posix_fallocate, OTHER)
#define IO_STDIO_FUNCTIONS(X) \
    X(fopen, OPEN) X(freopen, OPEN) X(tmpfile, OPEN) X(fclose, CLOSE) \
    X(fread, READ) X(fgets, READ) X(fgetc, READ) X(getline, READ) X(fscanf, READ) X(scanf, READ) \
    X(fwrite, WRITE) X(fputs, WRITE) X(puts, WRITE) X(fputc, WRITE) X(fprintf, WRITE) \
    X(printf, WRITE) X(dprintf, WRITE) X(fseek, SEEK) X(fflush, FLUSH)
// clang-format on

#define IO_FUNCTION_NAME(name, operation) IO_##name,
enum io_function { IO_POSIX_FUNCTIONS(IO_FUNCTION_NAME) IO_STDIO_FUNCTIONS(IO_FUNCTION_NAME) };

enum { IO_NO_BYTES = -1 };

/* All of these keep errno. */

/* False if the call is not recorded. `slot` holds the wrapper's return address. */
bool io_enter(enum io_function function, int64_t slot);

/* `bytes` is negative if the call failed or moves none. */
void io_leave(enum io_function function, int64_t slot, uint32_t file, int64_t bytes);

/* For a call that reads one file and writes another. */
void io_leave_copy(enum io_function function, int64_t slot, uint32_t from, uint32_t to,
                   int64_t bytes);

/* Notes a new descriptor, which may be -1, whether or not its call was `entered`. */
void io_leave_open(enum io_function function, int64_t slot, bool entered, int fd, const char *path);

/* Adds to the open node, during an update. */
void io_count_call(struct rt_thread *thread, uint32_t access, uint64_t ticks);
void io_count_bytes(struct rt_thread *thread, uint32_t access, int64_t bytes);

ALWAYS_INLINE uint32_t io_programs_file(int fd)
{
    return UNLIKELY(posix_is_inside_mpi()) ? IO_NO_FILE : io_file_of(fd);
}

/* The bodies of wrappers. They leave what `call` returns in `result`, which the later arguments may
 * name. */
#define IO_ACCESS(function, fd, call, bytes)                            \
    uint32_t file = io_programs_file(fd);                               \
    bool entered = file && io_enter(IO_##function, ARCH_RETURN_SLOT()); \
    __auto_type result = call;                                          \
    if (entered)                                                        \
    io_leave(IO_##function, ARCH_RETURN_SLOT(), file, (int64_t)(bytes))

#define IO_OPEN(function, call, fd, path)                       \
    bool entered = io_enter(IO_##function, ARCH_RETURN_SLOT()); \
    __auto_type result = call;                                  \
    io_leave_open(IO_##function, ARCH_RETURN_SLOT(), entered, fd, path)

/* Another thread may look the descriptor up while it is closed. */
#define IO_CLOSE(function, fd, call)                                    \
    int closed = fd;                                                    \
    uint32_t file = io_forget(closed);                                  \
    bool entered = file && io_enter(IO_##function, ARCH_RETURN_SLOT()); \
    int result = call;                                                  \
    io_forget(closed);                                                  \
    if (entered)                                                        \
    io_leave(IO_##function, ARCH_RETURN_SLOT(), file, IO_NO_BYTES)

/* A whole wrapper. The prototype is for the functions that the C library's headers do not show. */
#define IO_WRAPPER(type, name, parameters, ...) \
    type(name) parameters;                      \
    EXPORT type(name) parameters                \
    {                                           \
        __VA_ARGS__;                            \
        return result;                          \
    }
