#include "runtime/filter.h"

#include "base/syscall.h"
#include "runtime/process.h"

#include <string.h>

enum plan_verdict rt_filter_function(uintptr_t address)
{
    const struct rt_plan *entry = rt_rules() && rt_process_attach() ? rt_plan_at(address) : NULL;
    if (!entry || !entry->plan)
        return PLAN_INCLUDED;
    const struct plan_range *ranges = plan_ranges(entry->plan);
    uint64_t offset = address - entry->module->bias;
    size_t low = BISECT(i, entry->plan->range_count, ranges[i].start <= offset);
    return low && offset - ranges[low - 1].start < ranges[low - 1].size ? ranges[low - 1].verdict
                                                                        : entry->plan->verdict;
}

COLD static bool judge_region(const struct rules *rules, struct rt_name name, const char *file)
{
    size_t count = rules_count(rules), length = MIN(name.length, RT_LONGEST_NAME);
    uint8_t *matched = sys_pages(count + length + 1);
    if (!matched)
        return false;
    const char *text = memcpy(matched + count, name.text, length);
    bool excluded =
        rules_exclude(rules, rule_target_named(&text, file && *file ? file : NULL), matched);
    rt_rules_note_matches(matched, count);
    SYS(munmap, matched, count + length + 1);
    return excluded;
}

bool rt_filter_excludes_region(uint32_t region, struct rt_name name, const char *file)
{
    enum { UNDECIDED, INCLUDED, EXCLUDED };
    static uint8_t verdicts[RT_MAX_NAMES];
    uint8_t *place = &verdicts[region - RT_FIRST_NAMED_REGION], verdict = OBSERVE(*place);
    if (LIKELY(verdict != UNDECIDED))
        return verdict == EXCLUDED;
    const struct rules *rules = rt_rules();
    bool excluded = rules && judge_region(rules, name, file);
    /* Another thread may have decided meanwhile, and its beginning must find its end. */
    if (file && !ATOMIC_REPLACE(*place, &verdict, excluded ? EXCLUDED : INCLUDED))
        return verdict == EXCLUDED;
    return excluded;
}
