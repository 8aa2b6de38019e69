/* meddle LOG CALLS CALLER ACTION NUMBER DELAY_US COMMAND...
 *
 * Runs a command, and interferes with one system call of its processes. A call counts if it is
 * among CALLS, parted by commas, and comes from a file whose path holds CALLER. As NAME:CALLER, it
 * must also come from a process of that name. LOG gets a line for each. At call NUMBER, from 1,
 * ACTION is one of: fail      it fails as it would for want of room fail-on   so do all later ones
 *   kill      SIGKILL for the calling process: before the call, or DELAY_US after it began
 *   kill-all  the same for all of the command's processes
 * It ends after the last of them, with the command's status as a shell would give it. */
#define _GNU_SOURCE
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OWN_FAILURE = 125 };

/* clang-format off */
#define CALL(name, error) {#name, SYS_##name, error}
static const struct call {
    const char *name;
    int number, error;
} calls[] = {
    CALL(write, ENOSPC), CALL(writev, ENOSPC), CALL(pwrite64, ENOSPC), CALL(fallocate, ENOSPC),
    CALL(ftruncate, ENOSPC), CALL(fsync, ENOSPC), CALL(close, EDQUOT), CALL(openat, ENOSPC),
    CALL(mkdirat, ENOSPC), CALL(renameat, ENOSPC), CALL(renameat2, ENOSPC), CALL(linkat, ENOSPC),
    CALL(symlinkat, ENOSPC), CALL(unlinkat, EIO), CALL(read, EIO), CALL(pread64, EIO),
    CALL(fstat, EIO), CALL(fstatfs, EIO), CALL(statfs, EIO), CALL(readlinkat, ENOMEM),
    CALL(mmap, ENOMEM), CALL(mremap, ENOMEM), CALL(munmap, ENOMEM), CALL(mprotect, ENOMEM),
    CALL(madvise, ENOMEM), CALL(pipe2, EMFILE), CALL(clone, EAGAIN), CALL(clone3, EAGAIN),
    CALL(timer_create, EAGAIN), CALL(perf_event_open, EMFILE), CALL(execve, ENOMEM),
    CALL(rt_sigprocmask, 0), CALL(wait4, 0), CALL(exit, 0), CALL(exit_group, 0),
#ifdef SYS_rename
    CALL(mkdir, ENOSPC), CALL(rename, ENOSPC), CALL(link, ENOSPC), CALL(symlink, ENOSPC),
    CALL(unlink, EIO), CALL(readlink, ENOMEM),
#endif
};
/* clang-format on */
enum { CALL_COUNT = sizeof calls / sizeof *calls };

static const char *process_name, *caller, *action;
static long target, delay_us, counted;
static FILE *journal;
static int timer, victim = -1;

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
            return true;
    return false;
}

static int listen_to(const char *list)
{
    struct sock_filter code[2 * CALL_COUNT + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short size = 1;
    for (const struct call *call = calls; call < calls + CALL_COUNT; call++) {
        if (!is_listed(list, call->name))
            continue;
        code[size++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, call->number, 0, 1);
        code[size++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF);
    }
    code[size++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                        &(struct sock_fprog){size, code});
}

/* The child shares the descriptors until its exec, so the listener needs no passing. */
static pid_t start(const char *list, char **command, const sigset_t *mask, int *listener)
{
    volatile int *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (!child) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        if ((*shared = listen_to(list)) >= 0)
            execvp(command[0], command);
        err(OWN_FAILURE, "cannot start %s under seccomp", command[0]);
    }
    while (child > 0 && !*shared)
        usleep(50);
    if ((*listener = *shared) <= 0)
        exit(OWN_FAILURE);
    return child;
}

static const char *in_proc(int pid, const char *name)
{
    static char path[128];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return path;
}

static bool has_process_name(const struct seccomp_notif *call)
{
    FILE *file = fopen(in_proc((int)call->pid, "comm"), "r");
    char name[32];
    bool found = file && fscanf(file, "%31s", name) == 1 && !strcmp(name, process_name);
    if (file)
        fclose(file);
    return found;
}

static bool comes_from_caller(const struct seccomp_notif *call)
{
    FILE *maps = *caller ? fopen(in_proc((int)call->pid, "maps"), "r") : NULL;
    bool found = !*caller;
    for (char line[4096], *rest; maps && fgets(line, sizeof line, maps);)
        if (strtoull(line, &rest, 16) <= call->data.instruction_pointer &&
            call->data.instruction_pointer <= strtoull(rest + 1, NULL, 16))
            found = strstr(line, caller);
    if (maps)
        fclose(maps);
    return found;
}

/* The path of the descriptor in the first argument, if that is a file open only for writing. */
static const char *written_file(const struct seccomp_notif *call)
{
    char name[32];
    snprintf(name, sizeof name, "fd/%d", (int)call->data.args[0]);
    const char *path = in_proc((int)call->pid, name);
    struct stat link, file;
    return !lstat(path, &link) && !(link.st_mode & S_IRUSR) && !stat(path, &file) &&
                   S_ISREG(file.st_mode)
               ? path
               : NULL;
}

/* In the C library, only the opening and closing of outputs counts, and not the error's message. */
static bool counts(const struct seccomp_notif *call)
{
    bool is_library = !strcmp(caller, "libc.so");
    if (call->data.nr == SYS_close && !written_file(call))
        return false;
    if (is_library && call->data.nr == SYS_openat && !(call->data.args[2] & O_ACCMODE))
        return false;
    if (is_library && call->data.nr == SYS_write && call->data.args[0] == STDERR_FILENO)
        return false;
    return (!process_name || has_process_name(call)) && comes_from_caller(call);
}

/* As a network file system does, which says only at the close that it had no room. */
static void lose_half(const char *path)
{
    struct stat status;
    if (path && !stat(path, &status) && truncate(path, status.st_size / 2))
        err(OWN_FAILURE, "%s", path);
}

static void kill_below(int pid)
{
    DIR *threads = opendir(in_proc(pid, "task"));
    for (const struct dirent *thread; threads && (thread = readdir(threads));) {
        char name[64], word[16];
        snprintf(name, sizeof name, "task/%.16s/children", thread->d_name);
        FILE *children = fopen(in_proc(pid, name), "r");
        while (children && fscanf(children, "%15s", word) == 1) {
            int child = (int)strtol(word, NULL, 10);
            kill(child, SIGSTOP); /* so that it does not see its children go */
            kill_below(child);
            kill(child, SIGKILL);
        }
        if (children)
            fclose(children);
    }
    if (threads)
        closedir(threads);
}

static bool has_struck;

static void strike(void)
{
    has_struck = true;
    if (!strcmp(action, "kill-all"))
        kill_below(getpid());
    else
        syscall(SYS_pidfd_send_signal, victim, SIGKILL, NULL, 0);
}

static int open_process_of(int thread)
{
    FILE *status = fopen(in_proc(thread, "status"), "r");
    long pid = -1;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (!strncmp(line, "Tgid:", 5))
            pid = strtol(line + 5, NULL, 10);
    if (status)
        fclose(status);
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

/* Returns the errno with which the call is to fail, or 0. */
static int judge(const struct seccomp_notif *notice)
{
    const struct call *call = calls;
    while (call->number != notice->data.nr)
        call++;
    fprintf(journal, "%s\n", call->name);
    if (++counted != target && !(target && counted > target && !strcmp(action, "fail-on")))
        return 0;
    if (!strncmp(action, "fail", 4)) {
        if (call->number == SYS_close)
            lose_half(written_file(notice));
        return call->error;
    }
    victim = open_process_of((int)notice->pid);
    struct timespec delay = {delay_us / 1000000, delay_us % 1000000 * 1000};
    if (delay_us)
        timerfd_settime(timer, 0, &(struct itimerspec){.it_value = delay}, NULL);
    else
        strike();
    return 0;
}

static void answer(int listener)
{
    struct seccomp_notif notice = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice))
        return;
    int error = counts(&notice) ? judge(&notice) : 0;
    struct seccomp_notif_resp reply = {notice.id, .error = -error,
                                       .flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    /* A signal has interrupted the call, which will come again. */
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply) && error)
        counted--;
}

int main(int count, char **words)
{
    if (count < 8 || !(journal = fopen(words[1], "we")))
        errx(OWN_FAILURE, "usage: meddle LOG CALLS CALLER ACTION NUMBER DELAY_US COMMAND...");
    process_name = strchr(words[3], ':') ? strsep(&words[3], ":") : NULL;
    caller = words[3];
    action = words[4];
    target = strtol(words[5], NULL, 10);
    delay_us = strtol(words[6], NULL, 10);
    sigset_t deaths, before;
    sigemptyset(&deaths);
    sigaddset(&deaths, SIGCHLD);
    sigprocmask(SIG_BLOCK, &deaths, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    int listener, result = OWN_FAILURE, news = signalfd(-1, &deaths, SFD_CLOEXEC);
    pid_t command = start(words[2], words + 7, &before, &listener);
    for (struct pollfd events[] = {{listener, POLLIN}, {timer, POLLIN}, {news, POLLIN}};;) {
        struct signalfd_siginfo ignored;
        poll(events, 3, -1);
        if (events[1].revents && read(timer, &ignored, sizeof ignored) > 0)
            strike();
        if (events[0].revents & POLLIN)
            answer(listener);
        if (!events[2].revents || read(news, &ignored, sizeof ignored) < 0)
            continue;
        int status;
        pid_t ended;
        while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
            if (ended == command)
                result = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        if (ended < 0)
            return result;
        if (has_struck && !strcmp(action, "kill-all"))
            strike(); /* a child that was being born */
    }
}
