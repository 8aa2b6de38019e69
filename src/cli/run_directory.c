#include "cli/run_directory.h"

#include "base/memory.h"
#include "base/text.h"
#include "store/writer.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define CLAIM_PREFIX ".claim-"
enum { FREE = '\0', RUNNING = 'r', DONE = 'd', REPORTED = 's' };

struct identity {
    char line[STORE_SUMMARY_BYTE + 1];
};

static uint64_t random_number(void)
{
    uint64_t number = (uint64_t)getpid();
    return getrandom(&number, sizeof number, 0) < 0 ? number << 32 ^ (uint64_t)time(NULL) : number;
}

/* The lock is what makes a network file system show other nodes' writes. */
static int open_job_file(const char *directory)
{
    AUTO_FREE char *path = format_string("%s/" STORE_JOB_FILE, directory);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0)
        fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK});
    return fd;
}

static char byte_at(int fd, off_t offset)
{
    char byte = FREE;
    return pread(fd, &byte, 1, offset) == 1 ? byte : (char)FREE;
}

static bool put_byte(int fd, off_t offset, char byte)
{
    return pwrite(fd, &byte, 1, offset) == 1;
}

static bool take_seat(const char *directory, const struct identity *identity, int rank)
{
    int fd = open_job_file(directory);
    struct identity found = {0};
    bool taken = pread(fd, found.line, STORE_SUMMARY_BYTE, 0) == STORE_SUMMARY_BYTE &&
                 !strcmp(found.line, identity->line) &&
                 byte_at(fd, STORE_FIRST_SEAT + rank) == FREE &&
                 put_byte(fd, STORE_FIRST_SEAT + rank, RUNNING);
    if (fd >= 0)
        close(fd);
    return taken;
}

static bool is_empty(const char *directory)
{
    DIR *listing = opendir(directory);
    bool empty = listing;
    for (const struct dirent *entry; empty && (entry = readdir(listing));)
        empty = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
                text_after(entry->d_name, CLAIM_PREFIX);
    if (listing)
        closedir(listing);
    return empty;
}

/* A hard link puts the whole file in place at once, and only for one of several rivals. Returns an
 * errno, or 0 whoever won. */
static int claim(const char *directory, const struct identity *identity)
{
    AUTO_FREE char *draft =
        format_string("%s/" CLAIM_PREFIX "%" PRIx64, directory, random_number());
    AUTO_FREE char *path = format_string("%s/" STORE_JOB_FILE, directory);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    int error = write(fd, identity->line, STORE_SUMMARY_BYTE) == STORE_SUMMARY_BYTE ? 0
                : errno                                                             ? errno
                                                                                    : ENOSPC;
    if (close(fd) && !error)
        error = errno;
    if (!error && link(draft, path) && errno != EEXIST)
        error = errno;
    unlink(draft);
    return error;
}

/* Sets directory->name if this rank now has a seat there. */
static struct error *try_directory(struct run_directory *directory, const char *name,
                                   const struct identity *identity)
{
    bool created = !mkdir(name, 0777);
    int error = created || errno == EEXIST ? 0 : errno;
    if (!error && is_empty(name))
        error = claim(name, identity);
    if (error && created)
        rmdir(name);
    if (error)
        return error_new("cannot write the run directory %s: %s; choose another place with -o DIR",
                         name, strerror(error));
    if (take_seat(name, identity, MAX(directory->seat.rank, 0))) {
        directory->name = format_string("%s", name);
        directory->created = created;
    }
    return NULL;
}

static char *name_stem(const char *program)
{
    char *stem = format_string("stave-%.40s-", text_base_name(program));
    for (char *at = stem; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._+-", *at))
            *at = '_';
    return stem;
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const unsigned long *)left, *(const unsigned long *)right);
}

/* Every rank tries the same names in the same order: those that exist, then new ones after them. */
static struct error *choose_name(struct run_directory *directory, const char *program,
                                 const struct identity *identity)
{
    AUTO_FREE char *stem = name_stem(program);
    AUTO_ARRAY(unsigned long) numbers = {0};
    DIR *here = opendir(".");
    for (const struct dirent *entry; here && (entry = readdir(here));) {
        const char *digits = text_after(entry->d_name, stem);
        if (digits && *digits && strlen(digits) < 10 && !digits[strspn(digits, "0123456789")])
            ARRAY_PUSH(numbers, strtoul(digits, NULL, 10));
    }
    if (here)
        closedir(here);
    ARRAY_SORT(numbers, by_number);
    unsigned long number = numbers.count ? numbers.items[numbers.count - 1] : 0;
    /* Ranks start together, so their directory is among the newest. */
    enum { LOOK_BACK = 256 };
    for (size_t i = numbers.count - MIN(numbers.count, LOOK_BACK);
         directory->seat.size != 1 && i < numbers.count && !directory->name; i++) {
        AUTO_FREE char *name = format_string("%s%03lu", stem, numbers.items[i]);
        error_free(try_directory(directory, name, identity));
    }
    while (!directory->name) {
        AUTO_FREE char *name = format_string("%s%03lu", stem, ++number);
        TRY(try_directory(directory, name, identity));
    }
    return NULL;
}

struct error *run_directory_open(struct run_directory *directory, const char *wanted,
                                 const char *program)
{
    *directory = (struct run_directory){.seat = launcher_seat(environ)};
    uint64_t job = directory->seat.rank >= 0 ? launcher_job(environ) : 0;
    if (directory->seat.size > 1 && !job && !wanted)
        return error_new("this launcher does not identify its job, so the ranks cannot agree on a "
                         "directory; name a new one with -o DIR");
    if (directory->seat.rank < 0) {
        directory->seat.size = 1;
        job = random_number();
    }
    struct identity identity;
    snprintf(identity.line, sizeof identity.line, STORE_JOB_MAGIC "%016" PRIx64 "\n", job);
    TRY(wanted ? try_directory(directory, wanted, &identity)
               : choose_name(directory, program, &identity));
    if (!directory->name)
        return error_new(
            "%s already exists, and Stave never overwrites; give -o a new name, or leave -o out",
            wanted);
    if (directory->seat.size > 0)
        rank_set_add(&directory->measured, 0, directory->seat.size - 1);
    directory->path = realpath(directory->name, NULL);
    return directory->path ? NULL
                           : error_new("cannot use %s: %s", directory->name, strerror(errno));
}

void run_directory_expect(struct run_directory *directory, const struct rank_set *ranks,
                          const char *list)
{
    directory->chosen = list;
    if (directory->seat.rank < 0)
        return;
    int last = directory->seat.size ? directory->seat.size - 1 : directory->seat.rank;
    rank_set_free(&directory->measured);
    ARRAY_EACH (span, ranks->spans)
        if (span->first <= last)
            rank_set_add(&directory->measured, span->first, MIN(span->last, last));
}

bool run_directory_is_first(const struct run_directory *directory)
{
    const struct rank_set *ranks = &directory->measured;
    return directory->seat.rank <= (ranks->spans.count ? ranks->spans.items[0].first : 0);
}

static bool is_being_copied(DIR *listing, const char *name)
{
    struct store_header header = {0};
    int fd = store_host_length(name) ? openat(dirfd(listing), name, O_RDONLY | O_CLOEXEC) : -1;
    bool is_open = fd >= 0 && read(fd, &header, sizeof header) == sizeof header &&
                   header.copy.state == STORE_COPY_OPEN && !header.copy.error;
    if (fd >= 0)
        close(fd);
    return is_open;
}

/* The ranks of a failed job were killed, and their nodes may still be copying. */
static void await_copies(const struct run_directory *directory)
{
    enum { PATIENCE_STEPS = 100, STEP_US = 20000 };
    DIR *listing = directory->seat.rank < 0 ? opendir(directory->path) : NULL;
    int steps = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        for (; steps < PATIENCE_STEPS && is_being_copied(listing, entry->d_name); steps++)
            usleep(STEP_US);
    if (listing)
        closedir(listing);
}

static size_t count_seats(int fd, char state)
{
    size_t count = 0;
    char seats[4096];
    ssize_t got;
    for (off_t at = STORE_FIRST_SEAT; (got = pread(fd, seats, sizeof seats, at)) > 0; at += got)
        for (ssize_t i = 0; i < got; i++)
            count += seats[i] == state;
    return count;
}

static bool leave_seat(const struct run_directory *directory, bool failed)
{
    /* A short program may be done before its last rank has started, or only some ranks measured. */
    enum { PATIENCE_STEPS = 20, STEP_US = 50000 };
    for (int step = 0;; step++) {
        int fd = open_job_file(directory->path);
        if (fd < 0)
            return run_directory_is_first(directory);
        put_byte(fd, STORE_FIRST_SEAT + MAX(directory->seat.rank, 0), DONE);
        bool due =
            byte_at(fd, STORE_SUMMARY_BYTE) != REPORTED && (failed || !count_seats(fd, RUNNING));
        bool now = due && (failed || count_seats(fd, DONE) >= rank_set_size(&directory->measured) ||
                           step == PATIENCE_STEPS);
        if (now)
            put_byte(fd, STORE_SUMMARY_BYTE, REPORTED);
        close(fd);
        if (now || !due)
            return now;
        usleep(STEP_US);
    }
}

struct leaving {
    const struct run_directory *directory;
    bool failed, is_last;
};

static void leave(void *context)
{
    struct leaving *leaving = context;
    if (leaving->failed)
        await_copies(leaving->directory);
    leaving->is_last = leave_seat(leaving->directory, leaving->failed);
}

/* The command has ended by now, so a lack of memory must not change the exit status. */
bool run_directory_leave(const struct run_directory *directory, bool failed)
{
    struct leaving leaving = {directory, failed, run_directory_is_first(directory)};
    memory_attempt(leave, &leaving);
    return leaving.is_last;
}

void run_directory_discard(const struct run_directory *directory, const char *data_file)
{
    if (directory->seat.size != 1)
        return;
    AUTO_FREE char *job_file = format_string("%s/" STORE_JOB_FILE, directory->path);
    unlink(data_file);
    unlink(job_file);
    if (directory->created)
        rmdir(directory->path);
}

void run_directory_free(struct run_directory *directory)
{
    free(directory->name);
    free(directory->path);
    rank_set_free(&directory->measured);
}
