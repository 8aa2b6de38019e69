#include "store/staging.h"

#include "base/syscall.h"
#include "base/text.h"
#include "base/unseen.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <time.h>

enum {
    JOIN_TRIES = 20000, /* a millisecond or more each, while a copier starts or ends */
    MOST_FAILURES = 8,
    PATIENCE_S = 120, /* with a file server that does not answer */
    SEAT_BITS = 32,
};

bool store_is_on_network(const char *path)
{
    static const uint32_t types[] = {
        0x6969,     /* NFS */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB2 */
        0x517b,     /* SMB */
        0x65735546, /* FUSE, as for GlusterFS, DAOS, sshfs and virtiofs */
        0x00c36400, /* Ceph */
        0xaad7aaea, /* PanFS */
        0x20030528, /* OrangeFS */
        0x18031977, /* WekaFS */
        0x01021997, /* 9P */
        0x5346414f, /* OpenAFS */
        0x6b414653, /* kAFS */
        0x01161970, /* GFS2 */
        0x7461636f, /* OCFS2 */
    };
    struct statfs disk = {0};
    SYS(statfs, path, &disk);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((uint32_t)disk.f_type == types[i])
            return true;
    return false;
}

struct flock store_stage_lock_of(int pid)
{
    return (struct flock){
        .l_type = F_WRLCK, .l_start = (off_t)pid << SEAT_BITS, .l_len = (off_t)1 << SEAT_BITS};
}

static struct flock seat_lock(short type, long pid, uint32_t seat)
{
    return (struct flock){
        .l_type = type, .l_start = store_stage_lock_of((int)pid).l_start + seat, .l_len = 1};
}

socklen_t store_stage_address(uint64_t name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){AF_UNIX};
    struct text text = text_in(address->sun_path + 1, sizeof address->sun_path - 1);
    text_add(&text, "stave-");
    text_add_number(&text, name, 16);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + text.length);
}

/* A socket that is bound or connected, as `call` says, or -errno. */
static long open_socket(long call, uint64_t name)
{
    struct sockaddr_un address;
    socklen_t size = store_stage_address(name, &address);
    long fd = SYS(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    long result = fd < 0 ? fd : sys_call(call, fd, (long)&address, size, 0, 0, 0);
    if (result < 0 && fd >= 0)
        SYS(close, fd);
    return result < 0 ? result : fd;
}

static bool await_hangup(long connection)
{
    struct timespec patience = {PATIENCE_S}; /* the kernel counts it down */
    struct pollfd hangup = {(int)connection, POLLIN};
    while (SYS(ppoll, &hangup, 1, &patience, 0, 0) == -EINTR)
        continue;
    return hangup.revents;
}

/* The job's line parts this run from an earlier one of the same path. */
static uint64_t copier_name(struct store_file *file, const struct store_stage_request *request)
{
    char job[sizeof STORE_JOB_MAGIC + 16] = {0};
    struct text text = text_in(file->path, sizeof file->path);
    text_add(&text, request->directory);
    text_add(&text, "/" STORE_JOB_FILE);
    if (!text_read_file(file->path, job, sizeof job))
        return 0;
    text = text_in(file->path, sizeof file->path);
    store_node_path(&text, request->directory, 0);
    uint64_t parts[] = {(uint64_t)SYS(geteuid, 0), request->step};
    uint64_t hash = hash_bytes(hash_bytes(HASH_SEED, job, sizeof job), parts, sizeof parts);
    return hash_bytes(hash, file->path, text.length) | 1;
}

/* The copier becomes an orphan, which such a process would adopt and could wait for. */
static bool adopts_orphans(void)
{
    int is_reaper = 0;
    SYS(prctl, PR_GET_CHILD_SUBREAPER, &is_reaper);
    return is_reaper || SYS(getpid, 0) == 1;
}

static void start_copier(const struct store_stage_request *request, long listener)
{
    const char clock[] = {(char)('0' + request->clock), '\0'};
    const char *words[] = {request->copier, request->directory, clock, NULL};
    unseen_run(words, (const char *[]){NULL}, (int)listener);
}

/* A copier that is ending gives EAGAIN, or else /proc no longer shows its stage. */
static int map_stage(struct store_file *file, long connection, uint32_t seat)
{
    struct ucred copier = {0};
    socklen_t size = sizeof copier;
    if (SYS(getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &copier, &size) || !copier.pid ||
        copier.uid != SYS(geteuid, 0))
        return EPERM;
    struct text text = text_in(file->path, sizeof file->path);
    text_add(&text, "/proc/");
    text_add_number(&text, (uint64_t)copier.pid, 10);
    text_add(&text, "/fd/");
    text_add_number(&text, STORE_STAGE_FD, 10);
    long fd = sys_open(file->path, O_RDWR);
    if (fd < 0)
        return (int)-fd;
    struct flock lock = seat_lock(F_RDLCK, SYS(getpid, 0), seat);
    int error = (int)-SYS(fcntl, fd, F_OFD_SETLK, &lock);
    if (!error)
        error = store_file_adopt(file, fd);
    SYS(close, fd);
    if (!error && OBSERVE(file->header->copy.state) != STORE_COPY_OPEN) {
        store_file_close(file);
        error = EAGAIN;
    }
    return error;
}

static bool join_stage(struct store_file *file, const struct store_stage_request *request)
{
    uint64_t name = copier_name(file, request);
    uint32_t seat = (uint32_t)request->job + (uint32_t)request->rank;
    for (int tries = 0, failures = 0; name && tries < JOIN_TRIES; tries++) {
        long connection = open_socket(SYS_connect, name);
        if (connection >= 0) {
            int error = map_stage(file, connection, seat);
            bool has_ended = (error == EAGAIN || error == ENOENT || error == EACCES) &&
                             await_hangup(connection) && failures++ < MOST_FAILURES;
            SYS(close, connection);
            if (has_ended)
                continue;
            file->copier = error ? 0 : name;
            file->seat = seat;
            return !error;
        }
        long listener = open_socket(SYS_bind, name);
        if (listener == -EADDRINUSE) {
            SYS(nanosleep, &(struct timespec){.tv_nsec = 1000000}, 0);
            continue;
        }
        bool may_start = listener >= 0 && failures++ < MOST_FAILURES && !adopts_orphans();
        if (may_start)
            start_copier(request, listener);
        SYS(close, listener);
        if (!may_start)
            break;
    }
    return false;
}

int store_file_open_staged(struct store_file *file, enum store_staging staging,
                           const struct store_stage_request *request)
{
    bool wanted = *request->copier &&
                  (staging == STORE_STAGING_ON ||
                   (staging == STORE_STAGING_AUTO && store_is_on_network(request->directory)));
    if (wanted && join_stage(file, request))
        return 0;
    int error = store_file_open_node(file, request->directory, request->clock);
    if (wanted && !error)
        file->header->copy.state = STORE_COPY_FAILED;
    return error;
}

static bool call_copier(uint64_t name, bool waits)
{
    long connection = open_socket(SYS_connect, name);
    if (connection < 0)
        return connection != -ECONNREFUSED;
    if (waits)
        await_hangup(connection);
    SYS(close, connection);
    return true;
}

bool store_stage_flush(const struct store_file *file, bool waits)
{
    ATOMIC_ADD(file->header->copy.requests, 1);
    return call_copier(file->copier, waits);
}

/* A batch system may kill the copier as soon as the rank's first process has ended. */
bool store_stage_leave(const struct store_file *file)
{
    struct flock parent = seat_lock(F_WRLCK, SYS(getppid, 0), file->seat);
    long fd = store_file_reopen(file);
    bool has_heir = fd >= 0 && !SYS(fcntl, fd, F_OFD_GETLK, &parent) && parent.l_type != F_UNLCK;
    SYS(close, fd);
    return has_heir || store_stage_flush(file, true);
}

void store_stage_close(struct store_file *file)
{
    ATOMIC_ADD(file->header->copy.requests, 1);
    store_file_close(file);
    call_copier(file->copier, true);
}
