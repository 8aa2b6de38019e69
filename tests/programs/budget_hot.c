/* budget_hot MODE: short functions that are called far too often to be measured. After them, each
 * thread sleeps with no probe firing, so a frame that was left open shows as a long visit. Last,
 * the program prints whether its own calls to the hooks are still there. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stave/stave.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define UNPROBED __attribute__((no_instrument_function))
enum { CALLS = 3000000, THREADS = 4, REST_US = 500000 };

static volatile long sink;

KEEP long tiny(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

KEEP void tiny_void(void)
{
    sink = 1;
}

__attribute__((cold)) KEEP void unlikely_helper(void)
{
    sink = 2;
}

/* The compiler moves the second return out of line. */
KEEP long split(long value)
{
    if (value & 1) {
        unlikely_helper();
        return sink * value;
    }
    return value;
}

KEEP long fibonacci(int n)
{
    if (n < 2)
        return n;
    long sum = fibonacci(n - 1) + fibonacci(n - 2);
    __asm__ volatile("" : "+r"(sum));
    return sum;
}

KEEP void rare(void)
{
    sink = 3;
}

KEEP void slow(void)
{
    for (int i = 0; i < 100000; i++)
        sink = i;
}

KEEP void with_region(int i)
{
    if (!i) {
        stave_region_begin("marked");
        stave_region_end("marked");
    }
    sink = i;
}

KEEP void *work(void *result)
{
    long value = 0;
    errno = EDOM;
    for (int i = 0; i < CALLS; i++) {
        value = tiny(value);
        tiny_void();
        value += split(i) < 0;
    }
    *(long *)result = value + fibonacci(30) + (errno != EDOM);
    usleep(REST_US);
    return NULL;
}

/* Refuses to write at an offset, and also, if asked, to make a page writable and executable. */
UNPROBED static void forbid(int also_mprotect)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_pwrite64, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, also_mprotect ? SYS_mprotect : ~0U, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ, PROT_READ | PROT_WRITE | PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        abort();
}

/* Prints the address of each call or jump to a hook that is left in the program. */
UNPROBED static void print_live_sites(void)
{
    extern const char __executable_start[], _init[], etext[], __fentry__[];
    for (const char *at = _init; at + 5 <= etext; at++) {
        int32_t distance;
        memcpy(&distance, at + 1, sizeof distance);
        uintptr_t stub = (uintptr_t)at + 5 + distance - (uintptr_t)__fentry__;
        if ((*at == '\xe8' || *at == '\xe9') && stub < 64 && stub % 16 == 0)
            printf("site %#tx\n", at - __executable_start);
    }
}

UNPROBED static int has_writable_code(void)
{
    char line[4096];
    int found = 0;
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        found |= strstr(line, " rwx") != NULL;
    return found;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "no-proc") || !strcmp(mode, "read-only"))
        forbid(!strcmp(mode, "read-only"));
    for (int i = 0; i < 5000; i++)
        rare();
    long results[THREADS] = {0}, total = 0;
    if (!strcmp(mode, "threads")) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, work, &results[i]);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    } else if (!strcmp(mode, "fork") && fork()) {
        return wait(NULL) < 0;
    } else {
        work(results);
    }
    for (int i = 0; i < 2500; i++)
        slow();
    for (int i = 0; i < CALLS / 10; i++)
        with_region(i);
    for (int i = 0; i < THREADS; i++)
        total += results[i];
    printf("total %ld, writable code %d\n", total, has_writable_code());
    print_live_sites();
}
