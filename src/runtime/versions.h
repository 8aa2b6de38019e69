/* Exports that only a reference with one symbol version can reach. A weak reference in a program
 * without the library, dlsym, and callers of an older ABI all pass them by. */
#pragma once

#include "base/compiler.h"

/* Starts the definition of a function that is exported as name@version, where `version` is listed
 * in versions.map. The parameters and the body follow. */
#define EXPORT_VERSIONED(result, name, version)                 \
    __asm__(".symver versioned_" #name ", " #name "@" version); \
    EXPORT result versioned_##name
