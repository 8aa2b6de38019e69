/* Walks the calling thread's stack by its unwind tables, so frame pointers are not needed. It reads
 * only within the thread's own stack, and uses no vector register. */
#pragma once

#include "runtime/frame_rules.h"
#include "runtime/thread.h"

#include <ucontext.h>

enum { RT_DEEPEST_UNWIND = 1024 };

struct rt_cursor {
    uintptr_t pc, sp, fp;      /* `pc` is as it was saved, so perhaps signed */
    int64_t slot;              /* where `pc` was found; 0 for the first frame */
    const ucontext_t *context; /* if `pc` was interrupted, and so is no return address */
    uintptr_t low, high;       /* the readable stack */
    bool may_wait;             /* for the runtime's lock; a signal handler may not */
};

enum rt_step { RT_STEPPED, RT_REACHED_ROOT, RT_STUCK };

void rt_cursor_at_signal(struct rt_cursor *cursor, struct rt_thread *thread,
                         const ucontext_t *context);
void rt_cursor_at(struct rt_cursor *cursor, struct rt_thread *thread,
                  struct arch_registers registers);

ALWAYS_INLINE void rt_cursor_here(struct rt_cursor *cursor, struct rt_thread *thread)
{
    rt_cursor_at(cursor, thread, arch_registers_here());
}

/* Moves to the caller. `place` gets the place of the frame that is left, whatever the result. */
enum rt_step rt_cursor_step(struct rt_cursor *cursor, uint64_t *place);

/* Notes where the first thread's stack starts. */
void rt_unwind_start(const void *stack_start);
