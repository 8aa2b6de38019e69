/* The first argument picks an unusual beginning or end of a thread or a process. */
#include <limits.h>
#include <pthread.h>
#include <stave/stave.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static atomic_long leaves;
static atomic_int done;

static void leaf(void)
{
    leaves++;
}

__attribute__((constructor)) static void before_main(void)
{
}

__attribute__((destructor)) static void after_main(void)
{
}

static void implementation(void)
{
}

/* Runs while the loader is still relocating. */
static void (*resolve(void))(void)
{
    return implementation;
}

void indirect(void) __attribute__((ifunc("resolve")));

static void *call_leaf(void *unused)
{
    leaf();
    return unused;
}

static void clean_up(void *unused)
{
    (void)unused;
    leaf();
}

static void *wait_for_cancel(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    for (;;)
        pause();
    return NULL;
}

static void cancelled_thread(void)
{
    pthread_t thread;
    pthread_key_t key;
    pthread_key_create(&key, clean_up);
    pthread_create(&thread, NULL, wait_for_cancel, &key);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

static void smallest_stack(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    if (pthread_create(&thread, &attributes, call_leaf, NULL) || pthread_join(thread, NULL))
        abort();
}

static void *outlive(void *first)
{
    pthread_join((pthread_t)first, NULL);
    leaf();
    return NULL;
}

static void main_thread_leaves(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

static void *make_names(void *unused)
{
    for (long i = 0; !done; i++) {
        char name[24];
        snprintf(name, sizeof name, "name %ld", i % 3000);
        stave_region_begin(name);
        stave_region_end(name);
    }
    return unused;
}

/* The other thread is likely to hold the runtime's lock at some fork. */
static void forks_beside_a_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, make_names, NULL);
    for (int i = 0; i < 20; i++) {
        stave_region_begin("around");
        if (!fork()) {
            stave_region_begin("child");
            leaf();
            stave_region_end("child");
            stave_region_end("around");
            _exit(0);
        }
        stave_region_end("around");
    }
    while (wait(NULL) > 0)
        continue;
    done = 1;
    pthread_join(thread, NULL);
}

static void *keep_calling(void *unused)
{
    while (!done)
        call_leaf(NULL);
    return unused;
}

static void switches_beside_a_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, keep_calling, NULL);
    while (!leaves)
        continue;
    for (int i = 0; i < 20000; i++) {
        stave_recording_off();
        stave_recording_on();
    }
    done = 1;
    pthread_join(thread, NULL);
    printf("%ld\n", (long)leaves);
}

static void exits_beside_a_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, keep_calling, NULL);
    while (!leaves)
        continue;
}

static void descend(void)
{
    if (!done)
        descend();
}

static void overflows_its_stack(void)
{
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    leaf();
    descend();
}

static ucontext_t scheduler, routine;

static void coroutine(void)
{
    for (;;)
        swapcontext(&routine, &scheduler);
}

static void resume(void)
{
    swapcontext(&scheduler, &routine);
    leaf();
}

static void *schedule(void *stack)
{
    getcontext(&routine);
    routine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 1 << 16};
    makecontext(&routine, coroutine, 0);
    for (int i = 0; i < 3; i++)
        resume();
    return NULL;
}

/* The coroutine's stack lies above that of the thread that resumes it. */
static void coroutine_in_a_thread(void)
{
    char stack[1 << 16];
    pthread_t thread;
    pthread_create(&thread, NULL, schedule, stack);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
#define CASE(name)                           \
    if (argc > 1 && !strcmp(argv[1], #name)) \
    name()
    CASE(indirect);
    CASE(cancelled_thread);
    CASE(smallest_stack);
    CASE(main_thread_leaves);
    CASE(forks_beside_a_thread);
    CASE(switches_beside_a_thread);
    CASE(exits_beside_a_thread);
    CASE(overflows_its_stack);
    CASE(coroutine_in_a_thread);
    return 0;
}
