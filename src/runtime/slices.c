#include "runtime/slices.h"

#include <string.h>

enum { FIRST_SHIFT = 20 }; /* slices start at about half a millisecond */

static void read_cpu_clock(struct rt_thread *thread, uint64_t now)
{
    thread->cpu_mark =
        (struct store_anchor){.ticks = now, .monotonic_ns = clock_nanoseconds(CLOCK_MONOTONIC)};
    thread->cpu_ns = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    thread->location->cpu_ns = thread->cpu_ns - thread->cpu_origin_ns;
}

static uint64_t slice_index(const struct store_location *location, uint64_t ticks)
{
    return (ticks - location->slice_origin) >> location->slice_shift;
}

static uint64_t slice_start(const struct store_location *location, uint64_t index)
{
    return location->slice_origin + (index << location->slice_shift);
}

static void find_current_slice(struct rt_thread *thread)
{
    struct store_location *location = thread->location;
    uint64_t index = slice_index(location, location->sliced);
    thread->slice = &location->slices[index];
    thread->slice_end = slice_start(location, index + 1);
}

void rt_slices_restart(struct rt_thread *thread, uint64_t origin)
{
    struct store_location *location = thread->location;
    PUBLISH(location->slice_sequence, location->slice_sequence + 1);
    CPU_ORDER_STORES();
    memset(location->slices, 0, location->slice_count * sizeof *location->slices);
    location->slice_origin = location->sliced = origin;
    location->slice_shift = FIRST_SHIFT;
    PUBLISH(location->slice_sequence, location->slice_sequence + 1);
    find_current_slice(thread);
    read_cpu_clock(thread, MAX(origin, rt_now()));
}

static void merge_pairs(struct store_location *location)
{
    PUBLISH(location->slice_sequence, location->slice_sequence + 1);
    CPU_ORDER_STORES();
    size_t half = location->slice_count / 2;
    for (size_t i = 0; i < half; i++) {
        const struct store_slice *a = &location->slices[2 * i], *b = a + 1;
        location->slices[i] = (struct store_slice){a->computing + b->computing, a->mpi + b->mpi,
                                                   a->off_cpu + b->off_cpu};
    }
    memset(&location->slices[half], 0, half * sizeof *location->slices);
    location->slice_shift++;
    PUBLISH(location->slice_sequence, location->slice_sequence + 1);
}

/* Adds share / 65536 of each slice's part of [from, to) to the field at this offset in it. */
static void spread(struct store_location *location, size_t field, uint64_t from, uint64_t to,
                   uint64_t share)
{
    for (uint64_t index = slice_index(location, from); from < to; index++) {
        uint64_t end = MIN(to, slice_start(location, index + 1));
        uint64_t *total = (uint64_t *)((char *)&location->slices[index] + field);
        *total += (uint64_t)((unsigned __int128)(end - from) * share >> 16);
        from = end;
    }
}

/* The CPU clock takes a system call, so it is read once a slice and its news is spread evenly. */
static void add_off_cpu(struct rt_thread *thread, uint64_t until, bool counted)
{
    struct store_anchor before = thread->cpu_mark;
    uint64_t cpu_before = thread->cpu_ns;
    read_cpu_clock(thread, until);
    uint64_t wall = thread->cpu_mark.monotonic_ns - before.monotonic_ns,
             cpu = thread->cpu_ns - cpu_before;
    if (counted && cpu < wall && before.ticks < until)
        spread(thread->location, offsetof(struct store_slice, off_cpu), before.ticks, until,
               (wall - cpu) / (wall / 65536 + 1));
}

void rt_slices_add(struct rt_thread *thread, uint64_t until, enum rt_activity activity)
{
    struct store_location *location = thread->location;
    uint64_t from = location->sliced;
    if (location->slices_closed || until <= from)
        return;
    bool crosses = until >= thread->slice_end;
    uint64_t mask = crosses ? rt_block_signals() : 0;
    if (slice_index(location, until) >= location->slice_count) {
        while (slice_index(location, until) >= location->slice_count)
            merge_pairs(location);
        /* A killed run's ticks are only as exact as its last anchor is late. */
        store_append_anchor(&thread->stream);
    }
    location->sliced = until;
    if (activity != RT_LEFT_OUT)
        spread(location,
               activity == RT_IN_MPI ? offsetof(struct store_slice, mpi)
                                     : offsetof(struct store_slice, computing),
               from, until, 65536);
    if (!crosses)
        return;
    find_current_slice(thread);
    /* The clock tells about the present, so not for an interval that ended a while ago. */
    if (rt_now() - until < UINT64_C(1) << (FIRST_SHIFT - 2))
        add_off_cpu(thread, until, activity != RT_LEFT_OUT);
    rt_restore_signals(mask);
}

void rt_slices_recount_as_mpi(struct rt_thread *thread, uint64_t ticks)
{
    struct store_location *location = thread->location;
    for (size_t i = (size_t)(thread->slice - location->slices) + 1;
         ticks && i-- && !location->slices_closed;) {
        uint64_t moved = MIN(ticks, location->slices[i].computing);
        location->slices[i].computing -= moved;
        location->slices[i].mpi += moved;
        ticks -= moved;
    }
}

void rt_slices_flush(struct rt_thread *thread, uint64_t now)
{
    rt_slices_add(thread, now, RT_COMPUTING);
    add_off_cpu(thread, thread->location->sliced, !thread->location->slices_closed);
}

void rt_slices_close(struct rt_thread *thread, uint64_t now)
{
    rt_slices_flush(thread, now);
    thread->location->slices_closed = thread->location->sliced;
    thread->slice_end = 0;
}
