/* shifted NANOSECONDS COMMAND...: runs the command with a real-time clock that is ahead by so much.
 * A time namespace cannot shift that clock. This answers the system call, with which Stave reads
 * it, and leaves the vDSO as it is. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define GIGA 1000000000LL

static _Noreturn void serve(int listener, long long shift_ns)
{
    setsid();
    dup2(listener, 0);
    close_range(1, ~0U, 0);
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(0, SECCOMP_IOCTL_NOTIF_RECV, &call))
            continue;
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        long long shifted_ns = now.tv_sec * GIGA + now.tv_nsec + shift_ns;
        now = (struct timespec){shifted_ns / GIGA, shifted_ns % GIGA};
        process_vm_writev((pid_t)call.pid, &(struct iovec){&now, sizeof now}, 1,
                          &(struct iovec){(void *)call.data.args[1], sizeof now}, 1, 0);
        ioctl(0, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){.id = call.id});
    }
}

int main(int count, char **words)
{
    struct sock_filter rules[] = {
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 3),
        LOAD(args[0]),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CLOCK_REALTIME, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    int listener =
        (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                     &(struct sock_fprog){sizeof rules / sizeof *rules, rules});
    if (listener < 0 || count < 3) {
        perror("shifted");
        return 125;
    }
    /* A grandchild serves, so that the command has no child that it does not know. */
    if (!fork()) {
        if (!fork())
            serve(listener, strtoll(words[1], NULL, 10));
        _exit(0);
    }
    wait(NULL);
    execvp(words[2], words + 2);
    perror(words[2]);
    return 127;
}
