#include "runtime/calls.h"

#include "base/syscall.h"
#include "runtime/unwind.h"

#include <string.h>

/* Only what is used becomes resident. When it is full, all paths are forgotten. */
enum { PATHS_SIZE = 2 << 20, LONGEST_LIST = 64 };

#define PATH_SIZE(depth) \
    (sizeof(struct rt_path) + (depth) * sizeof(((struct rt_path *)0)->returns[0]))

/* A path under construction is followed by its interpreted lines. */
#define LARGEST_PATH (PATH_SIZE(RT_DEEPEST_UNWIND) + RT_DEEPEST_UNWIND * sizeof(uint64_t))

const struct rt_interpreter *rt_interpreter;

void rt_paths_add_interpreter(const struct rt_interpreter *interpreter)
{
    PUBLISH(rt_interpreter, interpreter);
    if (rt_self->location)
        rt_self->wants_paths = true;
}

void rt_paths_clear(struct rt_thread *thread)
{
    if (thread->paths)
        memset(thread->paths, 0, sizeof *thread->paths);
    thread->polls_stale = true;
}

void rt_paths_free(struct rt_thread *thread)
{
    if (thread->paths)
        SYS(munmap, thread->paths, PATHS_SIZE);
}

/* Collects the return addresses from the call's own out to the last one below `boundary`. False if
 * they could not all be found. */
__attribute__((noinline)) static bool unwind(struct rt_thread *thread, struct rt_path *path,
                                             int64_t boundary)
{
    struct rt_cursor cursor;
    rt_cursor_here(&cursor, thread);
    if (!cursor.high)
        return false;
    for (uint64_t place; path->depth < RT_DEEPEST_UNWIND;) {
        enum rt_step step = rt_cursor_step(&cursor, &place);
        if (ARCH_CAN_PATCH && step == RT_STUCK && cursor.slot < path->slot &&
            (uintptr_t)path->slot < cursor.high) {
            /* A trampoline has no unwind rules, but leaves the frame pointer alone. */
            cursor.slot = path->slot;
            cursor.pc = *(const uintptr_t *)path->slot;
            cursor.sp = (uintptr_t)path->slot + 8;
        } else if (step != RT_STEPPED) {
            path->depth -= step == RT_REACHED_ROOT && path->depth; /* _start or clone */
            return step == RT_REACHED_ROOT;
        }
        if (cursor.slot >= boundary)
            return true;
        if (cursor.slot >= path->slot) {
            path->returns[path->depth].slot = (const uintptr_t *)cursor.slot;
            path->returns[path->depth++].address = cursor.pc;
        }
    }
    return false;
}

static struct store_node *add_nodes(struct rt_thread *thread, const struct rt_path *path,
                                    uint64_t key, bool complete, bool is_interpreted)
{
    const struct store_frame *top = rt_top(thread->location);
    bool has_room = thread->node_count < RT_MOST_NODES && rt_depth(thread) < RT_DEEPEST_PATH - 1;
    uint32_t scope = top->id.scope, depth = has_room ? path->depth : 0;
    uint64_t *lines = (uint64_t *)&path->returns[path->depth];
    struct rt_interpreted interpreted = {0};
    if (is_interpreted && has_room) {
        interpreted = rt_interpreter->list(thread, false, lines, RT_DEEPEST_UNWIND);
        complete = interpreted.complete;
    }
    /* A probed function called straight from the open one needs no callers, and then the hot path
     * finds it by itself. */
    if (STORE_KEY_TAG(key) == STORE_TAG_FUNCTION && !is_interpreted &&
        (!complete || (depth == 1 && top != thread->base)))
        depth = 0;
    if (!complete && depth)
        scope = rt_node(thread, scope, STORE_KEY(STORE_TAG_REGION, STORE_REGION_UNKNOWN_CALLERS))
                    ->id.scope;
    while (interpreted.depth--)
        scope = rt_node(thread, scope,
                        STORE_KEY(STORE_TAG_LINE, lines[interpreted.depth] & STORE_OFFSET_MASK))
                    ->id.scope;
    while (depth--)
        scope =
            rt_node(thread, scope,
                    STORE_KEY(STORE_TAG_CALLER, arch_code_address(path->returns[depth].address)))
                ->id.scope;
    return rt_node(thread, scope, key);
}

COLD static struct store_node *add_path(struct rt_thread *thread, uint64_t key, int64_t slot,
                                        struct rt_interpreted interpreted)
{
    uint64_t mask = rt_block_signals();
    struct rt_paths *paths = thread->paths;
    if (sizeof *paths + paths->used + LARGEST_PATH > PATHS_SIZE)
        rt_paths_clear(thread);
    struct rt_path *path = (struct rt_path *)(paths->memory + paths->used),
                   **list = rt_path_list(paths, key ^ interpreted.signature, slot);
    const struct store_frame *top = rt_top(thread->location);
    *path = (struct rt_path){*list, NULL, key ^ interpreted.signature, slot, top->id.scope};
    bool complete = unwind(thread, path, interpreted.slot ? interpreted.slot : rt_frame_slot(top));
    path->node = add_nodes(thread, path, key, complete, interpreted.slot);
    paths->used += PATH_SIZE(path->depth);
    *list = path;
    /* A branching recursion has ever more paths to one call, and unwinding again beats a long
     * search. */
    struct rt_path *last = path;
    for (int kept = 1; kept < LONGEST_LIST && last->next; kept++)
        last = last->next;
    last->next = NULL;
    rt_restore_signals(mask);
    return path->node;
}

struct store_node *rt_node_on_path(struct rt_thread *thread, uint64_t key, int64_t slot)
{
    const struct store_frame *top = rt_top(thread->location);
    if (!thread->paths && !(thread->paths = sys_pages(PATHS_SIZE))) {
        thread->wants_paths = false;
        return rt_child(thread, top, key);
    }
    struct rt_interpreted interpreted = rt_glance(thread, false);
    const struct rt_path *path =
        rt_find_path(thread->paths, top->id.scope, key ^ interpreted.signature, slot);
    return path ? path->node : add_path(thread, key, slot, interpreted);
}

struct store_node *rt_node_under_callers(struct rt_thread *thread, uint64_t key, int64_t slot)
{
    return thread->wants_paths ? rt_node_on_path(thread, key, slot)
                               : rt_child(thread, rt_top(thread->location), key);
}

bool rt_enter_call(uint64_t key, int64_t slot)
{
    struct rt_thread *thread = rt_is_paused() ? NULL : rt_claim(slot);
    if (!thread)
        return false;
    int64_t stack_pointer = rt_heal(thread, slot);
    bool pushed = rt_push_node(thread, rt_node_under_callers(thread, key, slot), stack_pointer);
    rt_release(thread);
    return pushed;
}
