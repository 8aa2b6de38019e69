/* Chooses a run's directory. Inside a launcher, all ranks must choose the same without talking.
 *
 * The directory's `job` file appears at once, names the job, and has one byte for each rank: its
 * seat. A rank joins a directory of its own job only if its seat is free, since a later job may
 * have the same identity. */
#pragma once

#include "base/error.h"
#include "base/launcher.h"
#include "model/ranks.h"

struct run_directory {
    char *name; /* as the user would write it */
    char *path; /* absolute */
    struct launcher_seat seat;
    bool created;
    struct rank_set measured; /* inside a launcher, the ranks that are expected to take a seat */
    const char *chosen;       /* the list of --rank, or null */
};

/* `wanted` is the user's choice, or null to make a name from `program`. */
MUST_USE struct error *run_directory_open(struct run_directory *directory, const char *wanted,
                                          const char *program);

/* Only these ranks will come. `list` must stay valid. */
void run_directory_expect(struct run_directory *directory, const struct rank_set *ranks,
                          const char *list);

/* Whether this is the `stave run` that speaks for the job. */
bool run_directory_is_first(const struct run_directory *directory);

/* Gives up the seat. True for one caller only: the last, or the first whose command failed. */
bool run_directory_leave(const struct run_directory *directory, bool failed);

/* Removes a run that never began, unless other ranks share it. */
void run_directory_discard(const struct run_directory *directory, const char *data_file);

void run_directory_free(struct run_directory *directory);
