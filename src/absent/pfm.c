#include "counters/lookup.h"

bool native_names_are_known(void)
{
    return false;
}

bool look_up_native(struct lookup *lookup, const char *name)
{
    (void)lookup, (void)name;
    return false;
}

void native_list_names(name_visitor *visit, void *context)
{
    (void)visit, (void)context;
}
