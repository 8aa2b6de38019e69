/* A file or directory that is written under a passing name, and never outlives a failure: if this
 * process is killed, a watching child removes it. */
#pragma once

#include "base/error.h"

struct draft {
    char *path; /* null if there is none */
    int watcher, pipe;
};

enum draft_flags {
    DRAFT_DIRECTORY = 1,
    DRAFT_PRIVATE = 2,   /* only for its owner; else it has the permissions that any new one gets */
    DRAFT_UNWATCHED = 4, /* for a process that must not fork */
};

/* Makes an empty one in `directory`. */
MUST_USE struct error *draft_create(struct draft *draft, const char *directory, unsigned flags);

/* Removes whatever is still under the passing name. */
void draft_discard(struct draft *draft);
#define AUTO_DRAFT CLEANUP(draft_discard) struct draft

/* Removes a file, or a directory with all that is in it. It follows no link. */
void remove_tree(const char *path);
