#include "runtime/values.h"

#include "runtime/stack.h"

union real {
    int64_t bits;
    double value;
};

ARCH_USES_FLOATS static void add_real(struct store_node *cell, union real *added)
{
    /* Adding may raise a flag or a trap that the program watches. */
    uint64_t state = arch_quiet_floats();
    union real sum = {cell->sum}, min = {cell->min}, max = {cell->max};
    sum.value += added->value;
    cell->sum = sum.bits;
    if (!cell->visits || added->value < min.value)
        cell->min = added->bits;
    if (!cell->visits || added->value > max.value)
        cell->max = added->bits;
    cell->visits++;
    arch_restore_floats(state);
}

void rt_value_record(struct rt_thread *thread, uint32_t metric, bool is_real, int64_t value)
{
    if (is_real && !rt_is_finite(value))
        return;
    struct store_node *cell = rt_child(thread, rt_top(thread->location), STORE_CELL_KEY(metric, 0));
    if (cell != thread->lost_node && is_real)
        add_real(cell, &(union real){value});
    else if (cell != thread->lost_node)
        rt_add_to_cell(cell, value);
    if (rt_is_traced(thread) && rt_trace_may_charge(thread))
        rt_charge(thread->location, rt_now());
    RT_TRACE(thread, STORE_EVENT_METRIC, metric, (uint64_t)value);
}

void rt_value_add(uint32_t metric, bool is_real, int64_t value, int64_t slot)
{
    struct rt_thread *thread = metric && !rt_is_paused() ? rt_claim(slot) : NULL;
    if (!thread)
        return;
    rt_heal(thread, slot);
    rt_value_record(thread, metric, is_real, value);
    rt_release(thread);
}
