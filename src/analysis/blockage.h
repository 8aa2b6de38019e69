/* Who waits for whom, at the moment at which a run was read or ended. */
#pragma once

#include "model/run.h"

/* A call that has been open for less may just be doing its work. */
#define BLOCKED_AFTER_S 1.0

/* Ranks that have the same stack. */
struct crowd {
    const struct location *example;
    struct rank_set ranks;
    bool is_blocked; /* in MPI, for BLOCKED_AFTER_S or more */
    double shortest_s, longest_s;
    struct rank_set awaited;
    bool awaits_anyone; /* a receive takes any sender */
};

struct blockage {
    ARRAY(struct crowd) crowds; /* the blocked ones last; else by their first rank */
    size_t blocked_ranks, live_ranks;
    bool seems_hung;
    bool is_deadlock;           /* there is a cycle, and no other thread could break it */
    bool has_mixed_collectives; /* members of one communicator are blocked in different ones */
    struct rank_set with_free_threads; /* blocked, but another of their threads could call MPI */
    struct rank_set holding_up;        /* awaited, but not blocked themselves */
    ARRAY(int) cycle; /* ranks of which each waits for the next, and the last for the first */
};

/* Looks at the job that has the most blocked ranks. */
void blockage_find(struct blockage *blockage, const struct run *run);
void blockage_free(struct blockage *blockage);

/* The thread that tells best what a process is doing: the one that has been in MPI for longest, or
 * else the first. */
const struct location *telling_thread(const struct run *run, const struct process *process);
