#include "adapters/io/files.h"

#include "adapters/pthread/calls.h"
#include "base/syscall.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FILES = 16384, NAME_LISTS = 4096 };

struct file {
    struct file *next;
    uint32_t id;
    char name[];
};

uint32_t io_descriptors[IO_MOST_DESCRIPTORS];

/* All of this changes under the lock. The lists only grow, so `find` needs none. */
static struct file *files[NAME_LISTS];
static uint32_t file_count;
static unsigned descriptor_end;

static struct file **list_for(const char *name)
{
    size_t length = strlen(name), at = 0;
    uint64_t hash = HASH_SEED;
    for (uint64_t word; at + sizeof word <= length; at += sizeof word) {
        __builtin_memcpy(&word, name + at, sizeof word);
        hash = (hash ^ word) * HASH_MULTIPLIER;
        hash ^= hash >> 32;
    }
    return &files[hash_bytes(hash, name + at, length - at) % NAME_LISTS];
}

static uint32_t find(const char *name)
{
    for (const struct file *file = OBSERVE(*list_for(name)); file; file = file->next)
        if (!strcmp(file->name, name))
            return file->id;
    return IO_NO_FILE;
}

static uint32_t find_or_add(const char *name)
{
    uint32_t id = find(name);
    if (!id && file_count >= MOST_FILES)
        id = find(name = STORE_OTHER_FILES);
    if (id || rt_process.stream.error)
        return id;
    size_t size = strlen(name) + 1;
    struct file *file = rt_keep(sizeof *file + size), **list = list_for(name);
    struct store_opened_file record = {.id = file_count + 1};
    if (!file || !rt_define(STORE_OPENED_FILE, &record, sizeof record, name, ""))
        return IO_NO_FILE;
    *file = (struct file){*list, ++file_count};
    memcpy(file->name, name, size);
    PUBLISH(*list, file);
    return file->id;
}

/* Null if it is no file. The result lasts while the caller holds the lock. */
static const char *name_of(int fd, mode_t mode)
{
    static const char *const standard_streams[] = {STORE_STANDARD_INPUT, "(standard output)",
                                                   "(standard error)"};
    static char name[PATH_MAX];
    char link[48];
    struct text text = text_in(link, sizeof link);
    text_add(&text, "/proc/thread-self/fd/");
    text_add_number(&text, (uint64_t)fd, 10);
    long length = SYS(readlinkat, AT_FDCWD, link, name, sizeof name - 1);
    name[MAX(length, 0)] = '\0';
    bool is_terminal = text_after(name, "/dev/pts/") || text_after(name, "/dev/tty");
    if (S_ISDIR(mode))
        return NULL;
    if (fd <= STDERR_FILENO && (*name != '/' || is_terminal))
        return standard_streams[fd];
    return *name == '/' ? name : S_ISREG(mode) ? STORE_OTHER_FILES : NULL;
}

uint32_t io_find_file(int fd)
{
    struct stat status = {0};
    if (!environ) /* the C library has yet to start */
        return IO_NO_FILE;
    bool is_measured = posix_process_is_measured() && rt_process_attach();
    /* A vfork child has descriptors of its own, but its parent's memory. */
    if (is_measured && (!rt_process_own() || SYS(fstat, fd, &status)))
        return IO_NO_FILE;
    uint64_t mask = rt_lock();
    const char *name = is_measured ? name_of(fd, status.st_mode) : NULL;
    uint32_t file = name ? find_or_add(name) : IO_NO_FILE;
    descriptor_end = MAX(descriptor_end, (unsigned)fd + 1);
    PUBLISH(io_descriptors[fd], file + 1);
    rt_unlock(mask);
    return file;
}

/* Known names are whole and without links, so a path that spells one needs no resolving. */
static uint32_t find_spelled(const char *path)
{
    if (*path == '/')
        return find(path);
    char whole[512];
    long size = SYS(getcwd, whole, sizeof whole);
    path = text_after(path, "./") ? path + 2 : path;
    size_t rest = strlen(path) + 1;
    if (size <= 0 || (size_t)size + rest > sizeof whole)
        return IO_NO_FILE;
    whole[size - 1] = '/';
    memcpy(whole + size, path, rest);
    return find(whole);
}

uint32_t io_file_opened(int fd, const char *path)
{
    /* A descriptor past the end has to move it, which takes the lock. */
    uint32_t file = path && fd > STDERR_FILENO && (unsigned)fd < OBSERVE(descriptor_end)
                        ? find_spelled(path)
                        : IO_NO_FILE;
    if (!file || !rt_process_own())
        return io_file_of(fd);
    PUBLISH(io_descriptors[fd], file + 1);
    return file;
}

void io_forget_range(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= last && fd < OBSERVE(descriptor_end); fd++)
        io_forget((int)fd);
}

uint32_t io_file_named(const char *name)
{
    uint64_t mask = rt_lock();
    long fd = sys_open(name, O_PATH);
    const char *whole = fd > STDERR_FILENO ? name_of((int)fd, S_IFREG) : NULL;
    uint32_t file = find_or_add(whole ? whole : name);
    if (fd >= 0)
        SYS(close, fd);
    rt_unlock(mask);
    return file;
}
