/* The record of one `stave run`: its command and circumstances, and the processes that died. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "cli/run_directory.h"
#include "store/staging.h"

struct watched_process {
    uint64_t offset;
    int pid;
};

struct launch {
    struct store_file file;
    struct store_stream stream;
    struct store_launch *record;
    const char *program;  /* the file to run; null: the command's first word */
    uint64_t newest_seen; /* of the file's process records */
    ARRAY(struct watched_process) watched;
};

MUST_USE struct error *launch_open(struct launch *launch, const char *directory,
                                   enum store_clock clock, int rank, char *const *words);

/* The same, through the node's stage where `staging` asks for that. */
MUST_USE struct error *launch_open_staged(struct launch *launch,
                                          const struct run_directory *directory,
                                          enum store_clock clock, enum store_staging staging,
                                          const char *copier, char *const *words);

/* For a command that was started elsewhere. */
struct launched {
    char *const *words, *const *environment;
    const char *working_directory; /* or null */
};
MUST_USE struct error *launch_open_for(struct launch *launch, const char *directory,
                                       enum store_clock clock, int rank,
                                       const struct launched *command);

/* Notes that the command is still running, and which of its processes on this node no longer are.
 * A process that is killed cannot note its own end. */
void launch_watch(struct launch *launch);

/* A launcher that fails may exit before the processes that it kills have. Waits up to a second. */
void launch_await_stragglers(struct launch *launch);

void launch_end(struct launch *launch, int wait_status);

/* What the node's processes have recorded is in the run's directory when this returns. */
void launch_close(struct launch *launch);
