/* Calls without end in two threads, and keeps the counts in a file that outlives it. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static void tick(volatile long *count)
{
    ++*count;
}

static void *spin(void *count)
{
    for (;;)
        tick(count);
    return NULL;
}

int main(void)
{
    pthread_t thread;
    int fd = open("counts", O_RDWR);
    long *counts = mmap(NULL, 2 * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    pthread_create(&thread, NULL, spin, &counts[1]);
    spin(&counts[0]);
}
