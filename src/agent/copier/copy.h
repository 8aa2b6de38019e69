/* The node's file in the run's directory, which is valid after each write. */
#pragma once

#include "agent/copier/chunks.h"

struct copy {
    int fd;
    int claim;        /* a socket, whose name keeps the node's other copiers off the file */
    uint64_t size;    /* that the file has */
    bool drops_trace; /* after a failure, what room there is goes to the profile */
    const char *directory;
    int spare; /* a file without a name that holds room, or 0 */
    bool has_tried_spare;
    struct stage stage;
};

/* Starts the empty file at STORE_STAGE_FD as a stage, and takes the node's first file that is new
 * or was closed. A closed one is continued. */
bool copy_open(struct copy *copy, const char *directory, enum store_clock clock);

/* Brings the file up to date, and closes it if no writer is left. A failure is noted in it. */
void copy_update(struct copy *copy, bool is_last);
