/* OpenMP's regions, and the events for constructs inside a parallel region. Both front ends, the
 * wrappers for libgomp and the OMPT callbacks, use them. `slot` is that of the wrapper or callback,
 * and `place` is a return address in the construct. */
#pragma once

#include "runtime/definitions.h"
#include "runtime/updates.h"

#define OPENMP_BODY (STORE_REGION_PLACED | STORE_REGION_BODY)
#define OPENMP_BARRIER_WAIT (STORE_REGION_PLACED | STORE_REGION_BARRIER)
#define OPENMP_LOCK_WAIT (STORE_REGION_PLACED | STORE_REGION_LOCK)

/* The work-sharing constructs are neighbours. */
#define OPENMP_REGIONS(X)                                              \
    X(IDLE, "(idle)", STORE_REGION_IDLE)                               \
    X(PARALLEL, "!$omp parallel", OPENMP_BODY | STORE_REGION_PARALLEL) \
    X(TASK, "!$omp task", OPENMP_BODY)                                 \
    X(LOOP, "!$omp for/do", OPENMP_BODY)                               \
    X(SECTIONS, "!$omp sections", OPENMP_BODY)                         \
    X(SINGLE, "!$omp single", OPENMP_BODY)                             \
    X(WORKSHARE, "!$omp workshare", OPENMP_BODY)                       \
    X(MASTER, "!$omp master", OPENMP_BODY)                             \
    X(BARRIER, "!$omp barrier", OPENMP_BARRIER_WAIT)                   \
    X(IMPLICIT_BARRIER, "!$omp implicit barrier", OPENMP_BARRIER_WAIT) \
    X(TASKWAIT, "!$omp taskwait", OPENMP_BARRIER_WAIT)                 \
    X(TASKGROUP, "!$omp taskgroup", OPENMP_BARRIER_WAIT)               \
    X(TASKLOOP, "!$omp taskloop", OPENMP_BARRIER_WAIT)                 \
    X(CRITICAL, "!$omp critical", OPENMP_LOCK_WAIT)                    \
    X(ATOMIC, "!$omp atomic", OPENMP_LOCK_WAIT)                        \
    X(ORDERED, "!$omp ordered", OPENMP_LOCK_WAIT)                      \
    X(SET_LOCK, "omp_set_lock", STORE_REGION_LOCK)                     \
    X(SET_NEST_LOCK, "omp_set_nest_lock", STORE_REGION_LOCK)

#define REGION_ID(id, name, flags) OPENMP_##id,
enum openmp_region {
    OPENMP_NO_REGION = RT_FIRST_OPENMP_REGION,
    OPENMP_REGIONS(REGION_ID) OPENMP_UNSHOWN_BARRIER
};
#undef REGION_ID

#define OPENMP_PLACE_MASK ((UINT64_C(1) << CPU_ADDRESS_BITS) - 1)

void openmp_define_regions(void);

/* Source that OPARI2 has rewritten tells of its constructs itself. What the OpenMP runtime then
 * says about them is left out. */
extern HIDDEN bool openmp_has_annotations;
extern HIDDEN THREAD_LOCAL bool openmp_closing_is_annotated;
bool openmp_matches_annotation(enum openmp_region region);

ALWAYS_INLINE bool openmp_is_annotated(enum openmp_region region)
{
    return UNLIKELY(openmp_has_annotations) && openmp_matches_annotation(region);
}

/* Opens a frame that lasts until openmp_close, or until the construct around it ends. A `place` of
 * 0 stands for that construct's. Work-sharing and barriers end any work-sharing before them. */
void openmp_open(enum openmp_region region, uintptr_t place, int64_t slot);

/* Closes the innermost such frame of the present task, if there is one. */
void openmp_close(enum openmp_region region, int64_t slot);

/* Closes the top frame if it is such a one, and takes back its visit. */
void openmp_retract(enum openmp_region region, int64_t slot);

/* Records a wait for a lock that began at the tick `since`, after the thread's last event, and ends
 * now. */
void openmp_add_wait(enum openmp_region region, uintptr_t place, uintptr_t lock, uint64_t since,
                     int64_t slot);

/* The place of the innermost open construct. */
uintptr_t openmp_enclosing_place(void);

/* The innermost frame of the present task with a tag in this range, or null. */
const struct store_frame *openmp_find_in_task(const struct rt_thread *thread, unsigned first,
                                              unsigned last);

/* The innermost open frame with this key, or null. */
ALWAYS_INLINE struct store_frame *openmp_find_frame(const struct rt_thread *thread, uint64_t key)
{
    for (struct store_frame *frame = rt_top(thread->location); frame > thread->base; frame--)
        if (LIKELY(rt_frame_node(frame)->key == key))
            return frame;
    return NULL;
}

/* Such frames are closed by their key, so none is opened for the node that takes what is lost. */
ALWAYS_INLINE bool openmp_open_lasting(struct rt_thread *thread, struct store_node *node,
                                       uint64_t now)
{
    return LIKELY(node != thread->lost_node) &&
           rt_open_node(thread, node, rt_lasting_slot(thread), now);
}
