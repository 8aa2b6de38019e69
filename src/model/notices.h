/* Problems that are stored before it is known whether they will matter. */
#pragma once

#include "model/run.h"

/* The kind of what --gpu stores for the case that no process starts CUDA. */
#define NO_CUDA_PROBLEM "no_cuda"

void run_forget_problems(struct run *run, const char *kind);
/* Whether some of its job's ranks are missing, or were left out. */
bool run_lacks_ranks(const struct run *run);

/* Forgets that problem if a process did start CUDA. */
void run_settle_cuda_notice(struct run *run);
