#include "base/unseen.h"

#include "base/syscall.h"

#include <errno.h>
#include <sched.h>
#include <sys/wait.h>

enum { HELPER_STACK = 16 << 10 };

struct errand {
    const char *const *words, *const *environment;
    int input;
    char *stacks;
};

static int become_helper(void *argument)
{
    const struct errand *errand = argument;
    if (errand->input > 0)
        SYS(dup3, errand->input, 0, 0);
    else if (!errand->input)
        SYS(fcntl, 0, F_SETFD, 0);
    SYS(execve, errand->words[0], errand->words, errand->environment);
    return 1;
}

/* Shares the memory, so that nothing is copied and no pinned page of an MPI library moves. */
static void run_child(int (*function)(void *), struct errand *errand, char *stack_top)
{
    int child = clone(function, stack_top, CLONE_VM | CLONE_VFORK, errand);
    while (child > 0 && SYS(wait4, child, 0, __WALL, 0) == -EINTR)
        continue;
}

/* A child that calls exec signals its end to its parent. This one stands between, and never does.
 */
static int stand_between(void *errand)
{
    run_child(become_helper, errand, ((struct errand *)errand)->stacks + HELPER_STACK);
    return 0;
}

void unseen_run(const char *const *words, const char *const *environment, int input)
{
    struct errand errand = {words, environment, input, sys_pages(2 * HELPER_STACK)};
    if (!errand.stacks)
        return;
    int saved_errno = errno;
    run_child(stand_between, &errand, errand.stacks + 2 * HELPER_STACK);
    errno = saved_errno;
    SYS(munmap, errand.stacks, 2 * HELPER_STACK);
}
