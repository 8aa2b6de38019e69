/* sampled_hazards CASE: what a sampler could break. Each case fails if anything is not as it would
 * be unmeasured. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition)                                          \
    do {                                                            \
        if (!(condition)) {                                         \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
            _exit(1);                                               \
        }                                                           \
    } while (0)

static volatile double sink;
static volatile sig_atomic_t caught[NSIG], stop;
static _Thread_local volatile int in_allocator;

/* A replaced allocator that notices being entered from a signal handler. */
void *__libc_malloc(size_t size);
void *malloc(size_t size)
{
    REQUIRE(!in_allocator++);
    void *memory = __libc_malloc(size);
    for (int i = 0; i < 50; i++)
        sink += 1;
    in_allocator--;
    return memory;
}

static void spin(int steps)
{
    for (int i = 0; i < steps; i++)
        sink = sink * 0.5 + 1;
}

static void count_signal(int number)
{
    caught[number]++;
}

static void allocate_much(void)
{
    errno = EDOM;
    for (int i = 0; i < 1000000; i++) {
        void *volatile memory = malloc(64);
        free(memory);
    }
    REQUIRE(errno == EDOM);
}

static void own_signals(void)
{
    struct sigaction old;
    REQUIRE(!sigaction(SIGURG, NULL, &old) && old.sa_handler == SIG_DFL);
    REQUIRE(signal(SIGURG, count_signal) == SIG_DFL);
    signal(SIGPROF, count_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 4000}, {0, 4000}}, NULL);
    for (int i = 0; i < 50; i++) {
        spin(1000000);
        kill(getpid(), SIGURG);
    }
    REQUIRE(caught[SIGURG] == 50 && caught[SIGPROF] > 0);
    REQUIRE(signal(SIGURG, SIG_IGN) == count_signal);
    spin(20000000);
}

static void note_stack(int number)
{
    stack_t stack;
    sigaltstack(NULL, &stack);
    caught[number] = stack.ss_flags & SS_ONSTACK;
}

/* As Go's runtime does, and then as a program that waits for its signals. */
static void own_flags_and_waits(void)
{
    static char memory[65536];
    sigaltstack(&(stack_t){memory, 0, sizeof memory}, NULL);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = note_stack, .sa_flags = SA_ONSTACK}, NULL);
    spin(20000000);
    raise(SIGURG);
    REQUIRE(caught[SIGURG]);
    signal(SIGURG, SIG_DFL);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    kill(getpid(), SIGURG);
    REQUIRE(sigtimedwait(&all, NULL, &(struct timespec){1, 0}) == SIGURG);
}

static void spin_in_handler(int number)
{
    (void)number;
    spin(30000000);
}

static void note_depth(int number)
{
    sink = (double)(size_t)__builtin_frame_address(0) + 0 * number;
}

/* The stack has room for the kernel's frame of one signal, but not of two. */
static void small_alternate_stack(void)
{
    const size_t size = 65536;
    char *memory = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaltstack(&(stack_t){memory, 0, size}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_depth, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    size_t needed = ((size_t)memory + size - (size_t)sink + 512) / 64 * 64;
    mprotect(memory, size, PROT_NONE);
    REQUIRE(!sigaltstack(&(stack_t){memory + size, 0, needed < 2048 ? 2048 : needed}, NULL));
    struct sigaction action = {.sa_handler = spin_in_handler, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    REQUIRE(!sigaction(SIGUSR1, NULL, &action) && !sigismember(&action.sa_mask, SIGURG));
}

static void blocking_calls(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (int i = 0; i < 200; i++) {
        spin(200000);
        REQUIRE(poll(NULL, 0, 1) == 0);
        spin(100000);
        REQUIRE(nanosleep(&(struct timespec){0, 300000}, NULL) == 0);
        REQUIRE(sigtimedwait(&all, NULL, &(struct timespec){0, 1000}) < 0 && errno == EAGAIN);
    }
}

static void *brief(void *unused)
{
    spin(10000);
    return unused;
}

static void *until_stopped(void *unused)
{
    while (!stop)
        spin(1000);
    return unused;
}

static void short_threads(void)
{
    int first = dup(0);
    close(first);
    for (int i = 0; i < 10000; i++) {
        pthread_t thread;
        REQUIRE(!pthread_create(&thread, NULL, brief, NULL) && !pthread_join(thread, NULL));
    }
    REQUIRE(dup(0) == first);
}

static void fork_among_threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, until_stopped, NULL);
    for (int i = 0; i < 100; i++) {
        pid_t child = fork();
        if (!child) {
            spin(500000);
            if (i % 2)
                execl("/bin/true", "true", (char *)NULL);
            _exit(i % 2);
        }
        int status;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    stop = 1;
    pthread_join(thread, NULL);
}

/* The two libraries take turns at the same addresses. */
static void reload(char **libraries)
{
    pthread_t thread;
    pthread_create(&thread, NULL, until_stopped, NULL);
    for (int i = 0; i < 600; i++) {
        void *library = dlopen(libraries[i % 2], RTLD_NOW);
        REQUIRE(library);
        ((void (*)(int))dlsym(library, "entry"))(i % 2 ? 600000 : 200000);
        dlclose(library);
    }
    stop = 1;
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"malloc", allocate_much},      {"signals", own_signals},
                 {"flags", own_flags_and_waits}, {"altstack", small_alternate_stack},
                 {"blocking", blocking_calls},   {"threads", short_threads},
                 {"fork", fork_among_threads}};
    if (argc == 4)
        reload(argv + 2);
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name))
            cases[i].run();
    puts("unharmed");
    return 0;
}
