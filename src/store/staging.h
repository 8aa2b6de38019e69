/* Writing a run that lies on a network file system, where a shared mapping is slow.
 *
 * The node's processes map a stage instead: a file in memory that has the data file's layout. It
 * has no name, and belongs to the node's copier (src/agent/copier), which the first writer starts.
 * So it goes away however the job ends. The rules of store/writer.h hold here too.
 *
 * The copier listens on an abstract socket. Binding it elects who starts the copier, connecting
 * tells its pid, and the copier hangs up once it has done what the stage's header asks.
 * A writer holds a lock on the stage, which its mapping keeps alive without a descriptor. The
 * copier ends when no lock is left. */
#pragma once

#include "store/writer.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

enum store_staging { STORE_STAGING_AUTO, STORE_STAGING_ON, STORE_STAGING_OFF };

enum { STORE_STAGE_FD = 3 }; /* in the copier */

struct store_stage_request {
    const char *directory, *copier;
    enum store_clock clock;
    uint64_t step; /* see launcher_step; each gets a copier, which may be killed with it */
    uint64_t job;
    int rank;
};

bool store_is_on_network(const char *path);

/* Opens this node's stage if there is a copier and `staging` asks for it, and else, or if there can
 * be none, its file. Returns 0 or an errno. The caller blocks signals, or has no handlers. */
int store_file_open_staged(struct store_file *file, enum store_staging staging,
                           const struct store_stage_request *request);

static inline bool store_is_staged(const struct store_file *file)
{
    return file->copier;
}

/* Has the stage copied now. False if the copier is gone. */
bool store_stage_flush(const struct store_file *file, bool waits);

/* For a process that ends: waits for the copy, unless the parent will. False as above. */
bool store_stage_leave(const struct store_file *file);

/* Unmaps the header and waits for the copy, which is the last if no other writer is left. */
void store_stage_close(struct store_file *file);

/* For the copier: the lock of any writer with this pid, and the socket of this name. */
struct flock store_stage_lock_of(int pid);
socklen_t store_stage_address(uint64_t name, struct sockaddr_un *address);
