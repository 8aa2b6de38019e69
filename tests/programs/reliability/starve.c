/* Preloaded, it counts the allocations of the program named `stave`, from the start of its main or,
 * with STARVE_AFTER_WAIT, from the moment that it has seen a child end. Allocation STARVE_AT fails.
 * Without that, the file STARVE_LOG gets a line for each: a hash of its innermost callers. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

enum { OWN_FRAMES = 2, CALLERS = 5 };

static bool is_subject, is_counting;
static long target;
static _Atomic long counted;
static int journal;
static _Thread_local bool is_busy;

__attribute__((constructor)) static void start(void)
{
    const char *at = getenv("STARVE_AT"), *log = getenv("STARVE_LOG");
    if (strcmp(program_invocation_short_name, "stave") != 0 || !log)
        return;
    target = at ? strtol(at, NULL, 10) : 0;
    journal = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    is_subject = true;
    is_counting = !getenv("STARVE_AFTER_WAIT");
}

pid_t waitpid(pid_t pid, int *status, int options)
{
    pid_t ended = wait4(pid, status, options, NULL);
    is_counting |= is_subject && ended > 0;
    return ended;
}

/* Offsets within their files, which are the same in every process. */
__attribute__((always_inline)) static inline void note_callers(void)
{
    void *frames[OWN_FRAMES + CALLERS];
    uint64_t hash = 0;
    for (int i = backtrace(frames, OWN_FRAMES + CALLERS); i-- > OWN_FRAMES;) {
        struct dl_find_object file = {0};
        _dl_find_object(frames[i], &file);
        hash = hash * 1000003 + (uint64_t)((char *)frames[i] - (char *)file.dlfo_map_start);
    }
    dprintf(journal, "%llx\n", (unsigned long long)hash);
}

__attribute__((noinline)) static bool fails(void)
{
    if (!is_counting || is_busy || (++counted != target && target))
        return false;
    is_busy = true;
    note_callers();
    is_busy = false;
    if (target)
        errno = ENOMEM;
    return target;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    return size && fails() ? NULL : __libc_realloc(block, size);
}
