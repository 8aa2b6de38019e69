#include "adapters/compiler/retire.h"

#include "runtime/budget.h"
#include "runtime/filter.h"
#include "runtime/modules.h"
#include "runtime/open_frames.h"

/* Pauses and coroutines also leave returns without frames, so only some are examined, and ever
 * fewer while that is in vain. The intervals vary, so that no site of a loop is always missed. */
enum { SHORTEST_INTERVAL = 16, LONGEST_INTERVAL = 1 << 16 };
static THREAD_LOCAL uint32_t interval, skipped;

/* A thread that is blocked inside a retired function must not keep its returns slow for ever. */
enum { PATIENCE_NS = 1000000000 };

bool retire_if_excluded(uint64_t key, uintptr_t site, enum site_kind kind)
{
    static bool cannot_patch;
    if (rt_filter_function(key) != PLAN_EXCLUDED)
        return false;
    if (!OBSERVE(cannot_patch) && !site_switch_off(site, kind))
        PUBLISH(cannot_patch, true);
    return true;
}

void retire_late_entry(uint64_t key, uintptr_t site, enum site_kind kind, int64_t slot)
{
    if (site_is_off(site, kind))
        rt_drop_frames(key, slot);
}

void retire_if_due(uint64_t key, uintptr_t site, enum site_kind kind, int64_t slot)
{
    uint64_t place = rt_filter_function(key) == PLAN_CHOSEN ? 0 : rt_budget_review(slot);
    if (place && site_switch_off(site, kind))
        rt_budget_note_retired(place);
    else if (place)
        rt_budget_note_unpatchable(place);
    retire_late_entry(key, site, kind, slot);
}

static bool is_time_to_examine(void)
{
    if (LIKELY(++skipped < interval))
        return false;
    interval = MIN(MAX(2 * interval, SHORTEST_INTERVAL), LONGEST_INTERVAL);
    skipped = (uint32_t)(rt_now() * HASH_MULTIPLIER >> 61);
    return OBSERVE(rt_process.record) && !rt_is_paused() && (rt_budget_is_on() || rt_rules());
}

static bool no_frame_waits(uint64_t key, int64_t slot)
{
    rt_drop_frames(key, slot);
    if (!rt_is_open_anywhere(key))
        return true;
    uint64_t retired_ns = rt_budget_retired_at(rt_place(key));
    return retired_ns && clock_nanoseconds(CLOCK_MONOTONIC) - retired_ns > PATIENCE_NS;
}

/* The unlikely parts of functions lie apart, after some other function's entry. They show
 * themselves by returning far more often than that function was entered. */
static bool is_part_of_another(uintptr_t entry, int64_t slot)
{
    enum { FEW_VISITS = 64 };
    return interval == LONGEST_INTERVAL && !OBSERVE(rt_process.record->pause) &&
           (!entry || rt_own_visits(entry, slot) < FEW_VISITS);
}

void retire_return(uintptr_t site, int64_t slot)
{
    if (!is_time_to_examine())
        return;
    uintptr_t entry = site_entry_before(site);
    bool unwanted = entry && site_seems_off(entry) ? no_frame_waits(entry, slot)
                                                   : is_part_of_another(entry, slot);
    if (unwanted && site_switch_off(site, SITE_RETURN))
        interval = 0;
}

void retire_body_exit(uintptr_t function, uintptr_t site, int64_t slot)
{
    if (!is_time_to_examine())
        return;
    bool unwanted = rt_filter_function(function) == PLAN_EXCLUDED ||
                    (rt_budget_retired_at(rt_place(function)) && no_frame_waits(function, slot));
    if (unwanted &&
        (site ? site_switch_off(site, SITE_BODY_EXIT) : site_switch_off_tail_exits(function)))
        interval = 0;
}
