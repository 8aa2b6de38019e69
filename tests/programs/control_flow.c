/* The first argument picks a way to enter or leave functions other than by call and return. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("")

static char **arguments;
static volatile long sink, handled;
static sigjmp_buf target;

KEPT static void leaf(void)
{
    sink++;
}

KEPT static void jump_from(int depth)
{
    if (depth)
        jump_from(depth - 1);
    else if (arguments)
        siglongjmp(target, 1);
    STAY();
}

KEPT static void long_jumps(void)
{
    for (volatile int i = 0; i < 3; i++)
        if (!sigsetjmp(target, 0))
            jump_from(1);
    usleep(100000);
    leaf();
    STAY();
}

KEPT static void tail_callee(void)
{
    sink += 2;
}

KEPT static void tail_caller(void)
{
    leaf();
    tail_callee();
}

KEPT static void tail_calls(void)
{
    for (int i = 0; i < 1000; i++)
        tail_caller();
    leaf();
    STAY();
}

KEPT static void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    STAY();
}

KEPT static void deep_recursion(void)
{
    descend(50000);
    leaf();
    STAY();
}

KEPT static void grows_its_frame(int size)
{
    char *volatile memory = __builtin_alloca((size_t)size);
    memory[0] = 0;
    leaf();
    STAY();
}

KEPT static void variable_frames(void)
{
    for (int size = 4096; size; size /= 16)
        grows_its_frame(size);
    leaf();
    STAY();
}

KEPT static void handler(int number)
{
    leaf();
    handled++;
    if (number == SIGUSR2)
        siglongjmp(target, 1);
}

KEPT static void interrupted(int number)
{
    raise(number);
    leaf();
    STAY();
}

/* The alternate stack lies in this frame, and so above the frames that it interrupts. */
KEPT static void signals(void)
{
    char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = handler, .sa_flags = arguments[0] ? SA_ONSTACK : 0};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    for (volatile int i = 0; i < 4; i++)
        if (!sigsetjmp(target, 1))
            interrupted(i % 2 ? SIGUSR2 : SIGUSR1);
    leaf();
    STAY();
}

KEPT static void busy(void)
{
    sink += 3;
}

/* Timer signals land anywhere, also inside the probes. */
KEPT static void signal_storm(void)
{
    long calls = 0;
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (; handled < 300; calls++)
        busy();
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", calls);
}

static ucontext_t scheduler, routine;

KEPT static void yield(void)
{
    swapcontext(&routine, &scheduler);
    STAY();
}

KEPT static void coroutine(void)
{
    for (int i = 0; i < 3; i++) {
        busy();
        yield();
    }
}

KEPT static void coroutines(void)
{
    static char stack[1 << 16];
    getcontext(&routine);
    routine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    routine.uc_link = &scheduler;
    makecontext(&routine, coroutine, 0);
    for (int i = 0; i < 4; i++) {
        swapcontext(&scheduler, &routine);
        leaf();
    }
    STAY();
}

KEPT static void *thread_body(void *leaves_early)
{
    leaf();
    if (leaves_early)
        pthread_exit(NULL);
    return NULL;
}

KEPT static void many_threads(void)
{
    for (long i = 0; i < 50; i++) {
        pthread_t threads[4];
        for (long j = 0; j < 4; j++)
            pthread_create(&threads[j], NULL, thread_body, (void *)(j % 2));
        for (long j = 0; j < 4; j++)
            pthread_join(threads[j], NULL);
    }
}

KEPT static void in_child(void)
{
    leaf();
    STAY();
}

KEPT static void forks(void)
{
    leaf();
    for (int i = 0; i < 2; i++) {
        pid_t child = strcmp(arguments[0], "_Fork") ? fork() : _Fork();
        if (!child) {
            in_child();
            (i ? exit : _exit)(7);
        }
        int status;
        waitpid(child, &status, 0);
        dprintf(1, "%d\n", WEXITSTATUS(status));
    }
    leaf();
    STAY();
}

KEPT static void vforks(void)
{
    for (volatile int i = 0; i < 2; i++) {
        if (!vfork()) {
            execl(i ? "/bin/true" : "/nonexistent", "true", (char *)NULL);
            _exit(1);
        }
        wait(NULL);
        leaf();
    }
    if (arguments[0])
        raise(SIGKILL);
}

KEPT static void execs(void)
{
    leaf();
    execl("/nonexistent", "none", (char *)NULL);
    leaf();
    execlp("/proc/self/exe", "control_flow", "variable_frames", (char *)NULL);
    abort();
}

KEPT static void shells_out(void)
{
    leaf();
    printf("%d\n", WEXITSTATUS(system("/bin/echo child; exit 3")));
    leaf();
    STAY();
}

/* Libraries of one size are likely to be loaded at the same address in turn. */
KEPT static void plug_ins(void)
{
    for (char **path = arguments; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        ((void (*)(void))dlsym(library, "entry"))();
        dlclose(library);
    }
    leaf();
    STAY();
}

KEPT static void exits(void)
{
    atexit(leaf);
    exit(0);
}

int main(int argc, char **argv)
{
    arguments = argv + 2;
#define CASE(name)                           \
    if (argc > 1 && !strcmp(argv[1], #name)) \
    name()
    CASE(long_jumps);
    CASE(tail_calls);
    CASE(deep_recursion);
    CASE(variable_frames);
    CASE(signals);
    CASE(signal_storm);
    CASE(coroutines);
    CASE(many_threads);
    CASE(forks);
    CASE(vforks);
    CASE(execs);
    CASE(shells_out);
    CASE(plug_ins);
    CASE(exits);
    return 0;
}
