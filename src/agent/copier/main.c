/* stave-copier DIRECTORY CLOCK
 *
 * Holds a node's stage, and copies it into the run's directory while it has writers; see
 * store/staging.h. Standard input is the socket to listen on. */
#include "agent/copier/copy.h"
#include "store/clock.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LISTENER = STDIN_FILENO,
    FIRST_INTERVAL_MS = 125,
    INTERVAL_MS = 2000,
    LONGEST_INTERVAL_MS = 30000,
    REST_PER_COPY = 10, /* so that a file server under load gets less of it */
    WRITER_PATIENCE_MS = 10000,
};

static struct copy copy;
static uint32_t inherited_streams;
static int deserted; /* an event */

static int64_t now_ms(void)
{
    return (int64_t)(clock_nanoseconds(CLOCK_MONOTONIC) / 1000000);
}

/* Succeeds when no writer is left, and keeps new ones out. */
static bool lock_stage(int command)
{
    return !fcntl(STORE_STAGE_FD, command, &(struct flock){.l_type = F_WRLCK});
}

static void *await_desertion(void *unused)
{
    enum { STEP_MS = 5 };
    for (int waited_ms = 0; waited_ms < WRITER_PATIENCE_MS &&
                            OBSERVE(copy.stage.file.header->streams) == inherited_streams;
         waited_ms += STEP_MS)
        poll(NULL, 0, STEP_MS);
    lock_stage(F_OFD_SETLKW);
    eventfd_write(deserted, 1);
    return unused;
}

static void serve(void)
{
    struct store_copy *state = &copy.stage.file.header->copy;
    uint64_t served = state->requests;
    int64_t interval_ms = FIRST_INTERVAL_MS, due_ms = now_ms() + interval_ms;
    AUTO_ARRAY(int) callers = {0};
    for (bool is_last = false; !is_last;) {
        struct pollfd news[] = {{LISTENER, POLLIN}, {deserted, POLLIN}};
        int64_t rest_ms = due_ms - now_ms();
        poll(news, COUNT_OF(news), (int)MAX(rest_ms, 0));
        for (int caller; (caller = accept(LISTENER, NULL, NULL)) >= 0;)
            ARRAY_PUSH(callers, caller);
        uint64_t requests = OBSERVE(state->requests);
        is_last = news[1].revents || (requests != served && lock_stage(F_OFD_SETLK));
        int64_t start_ms = now_ms();
        if (is_last || requests != served || start_ms >= due_ms) {
            state->interval_ms = (uint32_t)MAX(interval_ms, INTERVAL_MS);
            copy_update(&copy, is_last);
            int64_t took_ms = now_ms() - start_ms;
            interval_ms = MAX(MIN(2 * interval_ms, INTERVAL_MS), REST_PER_COPY * took_ms);
            interval_ms = MIN(interval_ms, LONGEST_INTERVAL_MS);
            due_ms = start_ms + interval_ms;
            served = requests;
        }
        if (is_last)
            close(LISTENER);
        while (callers.count)
            close(callers.items[--callers.count]);
    }
}

/* A launcher waits until its ranks' pipes are closed. */
static bool close_inherited_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (syscall(SYS_close_range, STDOUT_FILENO, ~0U, 0))
        for (rlim_t fd = STDOUT_FILENO; fd < MIN(limit.rlim_max, 1 << 20); fd++)
            close((int)fd);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return open("/dev/null", O_WRONLY) == STDOUT_FILENO && dup(STDOUT_FILENO) == STDERR_FILENO;
}

/* It outlives whatever ends the ranks, and does not share the core of the one that started it. */
static bool leave_the_program(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    setsid();
    cpu_set_t cpus[8];
    memset(cpus, 0xff, sizeof cpus);
    sched_setaffinity(0, sizeof cpus, cpus);
    return close_inherited_descriptors() && !chdir("/");
}

int main(int argc, char **argv)
{
    if (argc != 3 || getsockname(LISTENER, &(struct sockaddr){0}, &(socklen_t){0})) {
        fputs("stave-copier is started by `stave run`, and not by hand\n", stderr);
        return 2;
    }
    int ready[2];
    if (!leave_the_program() || memfd_create("stage" STORE_SUFFIX, 0) != STORE_STAGE_FD ||
        pipe(ready))
        return 1;
    /* The writer that waits for this process goes on when the child listens, or has failed. */
    if (fork()) {
        close(ready[1]);
        return (int)read(ready[0], &(char){0}, 1);
    }
    if (!copy_open(&copy, argv[1], (enum store_clock)(argv[2][0] - '0')))
        return 1;
    inherited_streams = copy.stage.file.header->streams;
    deserted = eventfd(0, 0);
    pthread_t watcher;
    if (deserted < 0 || listen(LISTENER, SOMAXCONN) ||
        pthread_create(&watcher, NULL, await_desertion, NULL))
        return 1;
    close(ready[0]);
    close(ready[1]);
    serve();
    return 0;
}
