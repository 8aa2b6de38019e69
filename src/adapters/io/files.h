/* Which file a descriptor stands for. The answer is asked of the kernel once and then kept, so
 * forgetting it is always safe. */
#pragma once

#include "base/compiler.h"

enum { IO_MOST_DESCRIPTORS = 1 << 20, IO_NO_FILE = 0 };

/* 0 until it is known; then a file's id, plus 1. */
extern HIDDEN uint32_t io_descriptors[IO_MOST_DESCRIPTORS];

COLD uint32_t io_find_file(int fd);

/* IO_NO_FILE for a socket, a pipe or a directory, and in a process that is not measured. */
ALWAYS_INLINE uint32_t io_file_of(int fd)
{
    if (UNLIKELY((unsigned)fd >= IO_MOST_DESCRIPTORS))
        return IO_NO_FILE;
    uint32_t known = __atomic_load_n(&io_descriptors[fd], __ATOMIC_RELAXED);
    return LIKELY(known) ? known - 1 : io_find_file(fd);
}

/* The same for one that was just opened. `path` is null unless it is absolute or starts from the
 * working directory. */
uint32_t io_file_opened(int fd, const char *path);

/* Returns the file that it was known to stand for. */
ALWAYS_INLINE uint32_t io_forget(int fd)
{
    uint32_t known = (unsigned)fd < IO_MOST_DESCRIPTORS ? OBSERVE(io_descriptors[fd]) : 0;
    if (!known)
        return IO_NO_FILE;
    PUBLISH(io_descriptors[fd], 0);
    return known - 1;
}

void io_forget_range(unsigned first, unsigned last);

/* For a file that exists, or else for the name as it is. */
uint32_t io_file_named(const char *name);
