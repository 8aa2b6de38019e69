/* Linked in by --wrap. Tells the runtime of a catch at once; else the thrower would be charged
 * until the next probe fires. */
#include "stubs/abi.h"

void *__real___cxa_begin_catch(void *exception);

void *__wrap___cxa_begin_catch(void *exception)
{
    if (RUNTIME)
        RUNTIME->caught(RETURN_SLOT());
    return __real___cxa_begin_catch(exception);
}
