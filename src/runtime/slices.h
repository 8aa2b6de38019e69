/* A thread's time slices: what it did when, in a fixed amount of space. */
#pragma once

#include "runtime/thread.h"

enum rt_activity { RT_COMPUTING, RT_IN_MPI, RT_LEFT_OUT };

/* Empties the slices, and starts them at `origin`. */
void rt_slices_restart(struct rt_thread *thread, uint64_t origin);

/* Counts the time from the end of what is sliced up to `until`. */
void rt_slices_add(struct rt_thread *thread, uint64_t until, enum rt_activity activity);

/* Counts the time up to `now` as computing, and brings the off-CPU time up to date. */
void rt_slices_flush(struct rt_thread *thread, uint64_t now);

/* Flushes, and slices nothing afterwards. */
void rt_slices_close(struct rt_thread *thread, uint64_t now);

/* Moves so much of the latest computing to MPI. */
void rt_slices_recount_as_mpi(struct rt_thread *thread, uint64_t ticks);

/* Counts an MPI call, and the computing before it. */
ALWAYS_INLINE void rt_slices_add_mpi(struct rt_thread *thread, uint64_t entered, uint64_t left)
{
    struct store_location *location = thread->location;
    uint64_t sliced = location->sliced;
    if (LIKELY(left < thread->slice_end && entered >= sliced && left >= entered)) {
        location->sliced = left;
        thread->slice->computing += entered - sliced;
        thread->slice->mpi += left - entered;
    } else {
        rt_slices_add(thread, entered, RT_COMPUTING);
        rt_slices_add(thread, left, RT_IN_MPI);
    }
}
