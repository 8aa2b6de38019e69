/* Reads and writes known amounts, in the way that the argument names. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__ % 200 + 1))

static char buffer[1 << 16];
static volatile size_t hundred = 100; /* unknown to the compiler, so that it fortifies the calls */

static int create(const char *name)
{
    int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0640);
    CHECK(fd >= 0);
    return fd;
}

/* 10,700 bytes written and 1,000 read, and 800 of those copied. */
APART static void descriptors(void)
{
    struct iovec halves[] = {{buffer, 50}, {buffer, 150}};
    struct stat status;
    umask(0);
    int fd = create("posix.dat");
    CHECK(!fstat(fd, &status) && (status.st_mode & 0777) == 0640);
    for (int i = 0; i < 10; i++)
        CHECK(write(fd, buffer, 1000) == 1000); /* the large writes */
    CHECK(pwrite(fd, buffer, 300, 0) == 300 && writev(fd, halves, 2) == 200);
    CHECK(pwritev(fd, halves, 2, 0) == 200 && !fsync(fd) && !lseek(fd, 0, SEEK_SET));
    CHECK(read(fd, buffer, hundred) == 100 && pread(fd, buffer, hundred, 0) == 100);
    CHECK(readv(fd, halves, 2) == 200 && preadv(fd, halves, 2, 0) == 200);
    CHECK(preadv2(fd, halves, 2, 0, 0) == 200 && pread(fd, buffer, 500, 10000) == 200);
    int copy = create("copy.dat");
    CHECK(sendfile(copy, fd, NULL, 500) == 500);
    CHECK(copy_file_range(fd, NULL, copy, NULL, 300, 0) == 300);
    CHECK(!close(fd) && !close(copy));
}

/* Writes 20,000 bytes, and reads them back. */
APART static void streams(void)
{
    FILE *file = fopen("stdio.txt", "w+");
    CHECK(file);
    for (int i = 0; i < 1000; i++)
        CHECK(fprintf(file, "%4d %9.3f\n", i, i / 8.0) == 15);
    CHECK(fputs("a line of 20 bytes.\n", file) >= 0 && fputs("another, as long...\n", file) >= 0);
    CHECK(fputc('x', file) == 'x' && putc('y', file) == 'y');
    CHECK(fwrite(buffer, 2, 2479, file) == 2479 && !fflush(file) && !fseek(file, 0, SEEK_SET));
    for (int i = 0, number; i < 1000; i++) {
        double eighth;
        CHECK(fscanf(file, "%d %lf ", &number, &eighth) == 2 && number == i && eighth == i / 8.0);
    }
    char *line = NULL;
    size_t room = 0;
    CHECK(fgets(buffer, (int)hundred, file) && getline(&line, &room, file) == 20);
    CHECK(ungetc(fgetc(file), file) == 'x' && getc(file) == 'x' && getc(file) == 'y');
    CHECK(fread(buffer, 1, 100 * hundred, file) == 4958 && !fclose(file));
    free(line);
    printf("%.1f\n", (double)hundred);
    puts("done");
}

/* None of this is a file's, whatever the descriptor was before. */
APART static void no_files(void)
{
    int ends[2];
    CHECK(!close(create("first.dat")) && !pipe(ends));
    CHECK(write(ends[1], buffer, 10) == 10 && read(ends[0], buffer, 10) == 10);
    CHECK(!close(ends[0]) && !close(ends[1]));
    CHECK(!fclose(fopen("first.dat", "r")) && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    CHECK(write(ends[0], buffer, 10) == 10);
    char *text;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    CHECK(fprintf(memory, "%zu", hundred) == 3 && !fclose(memory));
    free(text);
}

/* first.dat gets 1 + 2 + 16 bytes, and second.dat 4 + 8. */
APART static void changing_descriptors(void)
{
    int first = create("first.dat"), second = create("second.dat"), other = dup(first);
    CHECK(write(first, buffer, 1) == 1 && write(other, buffer, 2) == 2);
    CHECK(dup2(second, other) == other && write(other, buffer, 4) == 4);
    if (!vfork()) {
        dup2(second, first); /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(write(first, buffer, 0) != 0);
    }
    if (!fork())
        _exit(write(second, buffer, 8) != 8);
    while (wait(NULL) > 0)
        continue;
    CHECK(write(first, buffer, 16) == 16);
    CHECK(open("missing/file", O_RDONLY) < 0 && errno == ENOENT);
    CHECK(write(open("first.dat", O_RDONLY), buffer, 32) < 0 && errno == EBADF);
    errno = EDOM;
    CHECK(write(create("=third\033[31m.dat"), buffer, 64) == 64 && errno == EDOM);
}

static int shared;

static void on_alarm(int number)
{
    (void)number;
    CHECK(write(shared, buffer, 0) == 0);
}

static void *append(void *unused)
{
    for (int i = 0; i < 20000; i++)
        CHECK(write(shared, buffer, 3) == 3);
    return unused;
}

APART static void threads(void)
{
    pthread_t ids[4];
    shared = create("shared.dat");
    signal(SIGALRM, on_alarm);
    ualarm(500, 500);
    for (int i = 0; i < 4; i++)
        CHECK(!pthread_create(&ids[i], NULL, append, NULL));
    for (int i = 0; i < 4; i++)
        pthread_join(ids[i], NULL);
    ualarm(0, 0);
}

APART static void log_steps(void)
{
    int fd = create("steps.log");
    for (int i = 0; i < 300000; i++)
        CHECK(pwrite(fd, buffer, 24, 0) == 24); /* the small writes */
}

APART static void many_files(void)
{
    for (int i = 0; i < 17000; i++) {
        snprintf(buffer, sizeof buffer, "part%d", i);
        int fd = create(buffer);
        CHECK(!unlink(buffer) && !close(fd));
    }
}

static void add_to(int folder, const char *path, size_t bytes)
{
    int fd = openat(folder, path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    CHECK(write(fd, buffer, bytes) == (ssize_t)bytes && !close(fd));
}

/* One spelling stands for two files, and each file has several spellings. */
APART static void reopen(void)
{
    CHECK(!mkdir("inner", 0700) && !symlink("inner/log", "link"));
    int inner = open("inner", O_RDONLY);
    char *whole = realpath(".", NULL);
    for (int i = 0; i < 3; i++) {
        add_to(AT_FDCWD, "log", 1);
        add_to(AT_FDCWD, "./log", 2);
        add_to(inner, "log", 100);
        add_to(AT_FDCWD, "link", 200);
        CHECK(!fchdir(inner));
        add_to(AT_FDCWD, "log", 400);
        add_to(AT_FDCWD, "../log", 4);
        CHECK(!chdir(whole));
    }
    free(whole);
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    if (!strcmp(way, "known") || !strcmp(way, "killed")) {
        descriptors();
        streams();
    } else if (!strcmp(way, "corners")) {
        no_files();
        changing_descriptors();
    } else if (!strcmp(way, "threads")) {
        threads();
    } else if (!strcmp(way, "slow")) {
        log_steps();
    } else if (!strcmp(way, "reopen")) {
        reopen();
    } else if (!strcmp(way, "many")) {
        many_files();
    }
    if (!strcmp(way, "killed"))
        raise(SIGKILL);
    return 0;
}
