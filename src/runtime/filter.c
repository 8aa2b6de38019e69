#include "runtime/filter.h"

bool rt_filter_is_on(void)
{
    return false;
}

enum rt_verdict rt_filter_function(uintptr_t address)
{
    (void)address;
    return RT_INCLUDED;
}
