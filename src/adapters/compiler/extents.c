#include "adapters/compiler/extents.h"

#include "base/frame_table.h"
#include "runtime/calls.h"
#include "runtime/frame_rules.h"
#include "runtime/modules.h"

/* One word each, so that threads share them without a lock: a site's mark, then an extent. That is
 * 0 if the function has no frame of its own or no rule, else the distance to the frame's end. */
enum { KNOWN_SITES = 1 << 14, MARK_SHIFT = 16, FROM_FRAME_POINTER = 1 << 15, UNIT = 16 };
static uint64_t known[KNOWN_SITES];

/* It changes when the address may come to mean other code. */
ALWAYS_INLINE uint64_t mark_of(uintptr_t site)
{
    return (site + __atomic_load_n(&rt_dlclose_count, __ATOMIC_RELAXED) * HASH_MULTIPLIER)
           << MARK_SHIFT;
}

ALWAYS_INLINE uint64_t *place_of(uintptr_t site)
{
    return &known[site / 4 % KNOWN_SITES];
}

/* It has bits of a mark if the site is not known. */
ALWAYS_INLINE uint64_t recall(uintptr_t site)
{
    return __atomic_load_n(place_of(site), __ATOMIC_RELAXED) ^ mark_of(site);
}

static uint64_t look_up(uint64_t function, uintptr_t site)
{
    const struct rt_module *module = rt_module_at(site, true);
    const uint8_t *table = module ? module->frame_table : NULL;
    struct frame_table_entry entry;
    struct rt_frame_rule rule;
    bool is_own = table && frame_table_find(table, (int64_t)(site - (uintptr_t)table), &entry) &&
                  (uintptr_t)(table + entry.function) == function &&
                  rt_frame_rule(table, site - 1, &rule);
    if (!is_own || rule.indirect || (rule.base != DWARF_SP && rule.base != DWARF_FP) ||
        rule.offset < 0)
        return 0;
    return MIN((uint64_t)rule.offset / UNIT, FROM_FRAME_POINTER - 1) |
           (rule.base == DWARF_FP ? FROM_FRAME_POINTER : 0);
}

/* Frames at or below this are over. An inlined function spares the one that it lies in. */
ALWAYS_INLINE int64_t last_word(uint64_t extent, int64_t slot, int64_t frame_pointer)
{
    return (extent & FROM_FRAME_POINTER ? frame_pointer : slot) +
           (int64_t)(extent % FROM_FRAME_POINTER * UNIT) - 8;
}

bool extent_try_enter(uint64_t key, uintptr_t site, int64_t slot, int64_t frame_pointer)
{
    uint64_t extent = recall(site);
    const struct rt_thread *thread = rt_self;
    struct store_location *location;
    struct store_frame *top = rt_peek(thread, &location);
    return LIKELY(top && !(extent >> MARK_SHIFT) &&
                  last_word(extent, slot, frame_pointer) < top->stack_pointer) &&
           rt_try_open(location, top, rt_find_node(thread, top->id.scope, key), slot);
}

bool extent_enter(uint64_t key, uintptr_t site, int64_t slot, int64_t frame_pointer)
{
    struct rt_thread *thread = rt_is_paused() ? NULL : rt_claim(slot);
    if (!thread)
        return false;
    uint64_t extent = recall(site);
    if (extent >> MARK_SHIFT) {
        extent = look_up(key, site);
        __atomic_store_n(place_of(site), mark_of(site) | extent, __ATOMIC_RELAXED);
    }
    int64_t last = last_word(extent, slot, frame_pointer);
    int64_t stack_pointer = rt_heal(thread, last) - last + slot;
    struct store_node *node = rt_find_node(thread, rt_top(thread->location)->id.scope, key);
    bool done =
        rt_push_node(thread, node ? node : rt_node_under_callers(thread, key, slot), stack_pointer);
    rt_release(thread);
    return done;
}
