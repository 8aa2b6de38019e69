#include "adapters/io/calls.h"

#include <unistd.h>

static const struct {
    const char *name;
    uint8_t layer, operation;
} functions[] = {
#define POSIX_ROW(name, operation) {#name, STORE_LAYER_POSIX, STORE_FILE_##operation},
#define STDIO_ROW(name, operation) {#name, STORE_LAYER_STDIO, STORE_FILE_##operation},
    IO_POSIX_FUNCTIONS(POSIX_ROW) IO_STDIO_FUNCTIONS(STDIO_ROW)};

COLD static bool enter_slowly(enum io_function function, uint64_t key, int64_t slot)
{
    if (!environ || !posix_process_is_measured() || rt_is_paused() ||
        !rt_define_region(STORE_KEY_TAG(key), STORE_KIND_IO, 0, functions[function].name))
        return false;
    struct rt_thread *thread = rt_claim(slot);
    if (!thread)
        return false;
    int64_t stack_pointer = rt_heal(thread, slot);
    bool pushed = rt_push_node(thread, rt_node_on_path(thread, key, slot), stack_pointer);
    rt_release(thread);
    return pushed;
}

bool io_enter(enum io_function function, int64_t slot)
{
    if (UNLIKELY(posix_is_inside_mpi()))
        return false;
    uint64_t key = STORE_KEY(RT_FIRST_IO_REGION + function, *(const uintptr_t *)slot);
    const struct rt_thread *thread = rt_self;
    struct store_location *location;
    struct store_frame *top = rt_peek(thread, &location);
    const struct rt_path *path =
        LIKELY(top && thread->paths) ? rt_find_path(thread->paths, top->id.scope, key, slot) : NULL;
    return LIKELY(path && rt_try_open(location, top, path->node, slot)) ||
           enter_slowly(function, key, slot);
}

void io_count_call(struct rt_thread *thread, uint32_t access, uint64_t ticks)
{
    rt_add_value(thread, access, 0, (int64_t)ticks);
}

void io_count_bytes(struct rt_thread *thread, uint32_t access, int64_t bytes)
{
    rt_add_value(thread, access, store_bucket((uint64_t)bytes), bytes);
}

ALWAYS_INLINE void add_bytes(struct rt_thread *thread, uint32_t access, int64_t bytes)
{
    if (bytes < 0)
        return;
    io_count_bytes(thread, access, bytes);
    RT_TRACE(thread, STORE_EVENT_METRIC, access, (uint64_t)bytes);
}

ALWAYS_INLINE void leave(enum io_function function, int64_t slot, uint32_t from, uint32_t file,
                         int64_t bytes)
{
    uint64_t now = rt_now();
    struct rt_thread *thread = rt_update(slot - 8);
    if (UNLIKELY(!thread))
        return;
    struct store_location *location = thread->location;
    struct store_frame *top = rt_top(location);
    if (LIKELY(rt_frame_slot(top) == slot)) {
        unsigned layer = functions[function].layer;
        uint32_t access = STORE_ACCESS(file, layer, functions[function].operation);
        /* A signal handler's events, or the end of a pause, may be later. */
        now = MAX(now, location->last);
        rt_charge(location, now);
        if (from) {
            io_count_call(thread, STORE_ACCESS(from, layer, STORE_FILE_READ),
                          file ? 0 : now - top->entered);
            add_bytes(thread, STORE_ACCESS(from, layer, STORE_FILE_READ), bytes);
        }
        if (LIKELY(file)) {
            io_count_call(thread, access, now - top->entered);
            add_bytes(thread, access, bytes);
        }
        rt_close_frame(location, top, now);
    }
    rt_end_update(thread);
}

__attribute__((flatten)) void io_leave(enum io_function function, int64_t slot, uint32_t file,
                                       int64_t bytes)
{
    leave(function, slot, IO_NO_FILE, file, bytes);
}

void io_leave_copy(enum io_function function, int64_t slot, uint32_t from, uint32_t to,
                   int64_t bytes)
{
    leave(function, slot, from, to, bytes);
}

void io_leave_open(enum io_function function, int64_t slot, bool entered, int fd, const char *path)
{
    io_forget(fd);
    if (entered)
        io_leave(function, slot, io_file_opened(fd, path), IO_NO_BYTES);
}

/* So that a run with no I/O at all can be told from one that did not look. */
__attribute__((constructor)) static void note_watching(void)
{
    if (posix_process_is_measured() && rt_process_attach())
        rt_process_add_fact("io", "on");
}
