/* Times the C library's own functions and those that the program is bound to, in turn. */
#include "timing.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { BATCHES = 2001, CALLS = 512, LIVE = 4096, DEPTH = 8 };

struct functions {
    void *(*malloc)(size_t);
    void (*free)(void *);
    ssize_t (*write)(int, const void *, size_t);
    size_t (*fwrite)(const void *, size_t, size_t, FILE *);
    int (*open)(const char *, int, ...);
    int (*close)(int);
};

static const char *shape, *opened;
static FILE *sink;

static struct functions look_up(void *where)
{
    return (struct functions){dlsym(where, "malloc"), dlsym(where, "free"), dlsym(where, "write"),
                              dlsym(where, "fwrite"), dlsym(where, "open"), dlsym(where, "close")};
}

/* Sizes from 8 bytes to 16 KiB, as many in each octave, and random lifetimes. */
static void mix(const struct functions *with, void **live)
{
    static __thread unsigned state = 1;
    for (int i = 0; i < CALLS; i++) {
        state = state * 1664525 + 1013904223;
        size_t least = 8UL << (state >> 8) % 11, slot = state >> 20;
        with->free(live[slot]);
        live[slot] = with->malloc(least + (state & (least - 1)));
    }
}

__attribute__((noinline)) static double batch(const struct functions *with, void **live, int depth)
{
    if (depth) {
        volatile double result = batch(with, live, depth - 1);
        return result;
    }
    static const char record[64];
    int fd = fileno(sink);
    double start = now_ns();
    if (!strcmp(shape, "pair"))
        for (int i = 0; i < CALLS; i++)
            with->free(with->malloc(64));
    else if (!strcmp(shape, "write"))
        for (int i = 0; i < CALLS; i++)
            with->write(fd, record, sizeof record);
    else if (!strcmp(shape, "fwrite"))
        for (int i = 0; i < CALLS; i++)
            with->fwrite(record, 1, sizeof record, sink);
    else if (opened)
        for (int i = 0; i < CALLS; i++)
            with->close(with->open(opened, O_RDONLY | O_CREAT, 0600));
    else
        mix(with, live);
    return (now_ns() - start) / CALLS;
}

static void *compare(void *unused)
{
    struct functions own = look_up(dlopen("libc.so.6", RTLD_LAZY)), bound = look_up(RTLD_DEFAULT);
    static __thread void *live[2][LIVE];
    double baseline[BATCHES], rival[BATCHES];
    size_t batches = opened ? BATCHES / 20 : BATCHES;
    for (size_t i = 0; i < batches; i++) {
        baseline[i] = batch(&own, live[0], DEPTH);
        rival[i] = batch(&bound, live[1], DEPTH);
    }
    print_pair(baseline, rival, batches);
    return unused;
}

int main(int argc, char **argv)
{
    shape = argc > 1 ? argv[1] : "";
    opened = argc > 2 ? argv[2] : NULL;
    sink = fopen("/dev/null", "w");
    pthread_t other;
    int has_other = !strcmp(shape, "threads") && !pthread_create(&other, NULL, compare, NULL);
    compare(NULL);
    return has_other ? pthread_join(other, NULL) : 0;
}
