/* Linked in by --wrap. Tells the runtime of a long jump at once; else the jumper would be charged
 * until the next probe fires. */
#include "stubs/abi.h"

#define WRAP_JUMP(name)                                    \
    _Noreturn void __real_##name(void *buffer, int value); \
    _Noreturn void __wrap_##name(void *buffer, int value)  \
    {                                                      \
        if (RUNTIME)                                       \
            RUNTIME->jumping(buffer);                      \
        __real_##name(buffer, value);                      \
    }

WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)
