/* What an MPI launcher tells the processes that it starts. No allocation. */
#pragma once

#include "base/compiler.h"

struct launcher_seat {
    int rank; /* -1 outside a launcher */
    int size; /* 0 if the launcher does not say */
};

struct launcher_seat launcher_seat(char *const *environment);

/* The rank among those on its node; 0 if no launcher says. */
int launcher_local_rank(char *const *environment);

/* Whether the launcher says that all ranks are on one node. */
bool launcher_has_one_node(char *const *environment);

/* The same for the processes that a batch system ends together on a node; 0 outside one. */
uint64_t launcher_step(char *const *environment);

/* A number that all ranks of the calling process's job share, or 0 if there is none. It is a hash,
 * because Open MPI's identity doubles as a network key. A later job may get the same number. */
uint64_t launcher_job(char *const *environment);

/* The same for any process, given its environment and its parent. */
uint64_t launcher_job_under(char *const *environment, int parent);
