#include "runtime/budget.h"

void rt_budget_protect_open_functions(const struct rt_thread *thread)
{
    (void)thread;
}
