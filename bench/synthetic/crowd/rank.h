/* Stores one rank of an imaginary program that was built with probes and sampled, but not traced.
 *
 * `simulate` starts MPI, splits the world into rows of 16 ranks and calls `step` 1000 times. That
 * calls stages of 20 paths each: the stage, four MPI calls, and kernels. The first kernel of a
 * stage has a callee that only samples see.
 *
 * The truth, in microseconds:
 *   kernel k on rank r   4000 * (1 + k % 3) + (7 * r + 13 * k) % 32
 *   a slow rank          500000 more in kernel 7. The hundredth of the ranks from the middle on
 *                        is slow, and at least one
 *   every other rank     waits that much longer in the MPI_Allreduce of the first stage
 * Each stage sends and receives 1000 messages of 8 bytes, and 1000 of 4096. */
#pragma once

#include "../node.h"

enum { FEWEST_PATHS = 20, MOST_PATHS = 405 };

struct crowd {
    long ranks, paths, samples, helpers;
    bool hangs; /* at the end, each rank waits for a message from the next, until it is killed */
    const char *program_path;
    struct store_module program;
};

/* How long every rank lives, in nanoseconds. */
int64_t crowd_lifetime(const struct crowd *crowd);

void write_rank(const struct crowd *crowd, const struct node *node, int rank, int cpu);
