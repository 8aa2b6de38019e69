#include "base/draft.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    /* A walk needs memory, which may be what has run out. */
    if (remove(path) && errno != ENOENT)
        nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* The pipe closes when its writer ends, however that comes about. */
static void watch(struct draft *draft)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    draft->watcher = fork();
    if (!draft->watcher) {
        char byte;
        close(ends[1]);
        if (!read(ends[0], &byte, 1))
            remove_tree(draft->path);
        _exit(0);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    draft->pipe = ends[1];
}

static bool create(const char *path, unsigned flags)
{
    mode_t allowed = flags & DRAFT_PRIVATE ? 0700 : 0777;
    if (flags & DRAFT_DIRECTORY)
        return !mkdir(path, allowed);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, allowed & 0666);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/* Unlike mkstemp, this leaves the permissions to the umask and to the directory's default ACL. */
struct error *draft_create(struct draft *draft, const char *directory, unsigned flags)
{
    *draft = (struct draft){0};
    uint64_t number;
    if (getentropy(&number, sizeof number))
        return error_new("%s", strerror(errno));
    draft->path = format_string("%s/.stave-draft-%016" PRIx64, directory, number);
    if (!(flags & DRAFT_UNWATCHED))
        watch(draft);
    if (create(draft->path, flags))
        return NULL;
    int cause = errno;
    draft_discard(draft);
    return error_new("%s", strerror(cause));
}

void draft_discard(struct draft *draft)
{
    if (!draft->path)
        return;
    remove_tree(draft->path);
    if (draft->pipe)
        close(draft->pipe);
    /* A later child may hold the pipe open too. */
    if (draft->watcher > 0 && !kill(draft->watcher, SIGKILL))
        waitpid(draft->watcher, NULL, 0);
    free(draft->path);
    *draft = (struct draft){0};
}
