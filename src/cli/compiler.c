#include "cli/compiler.h"

#include "base/memory.h"
#include "cli/program.h"

#include <string.h>

enum compiler_family compiler_family(const char *compiler)
{
    AUTO_FREE char *version = program_output((char *[]){(char *)compiler, "--version", NULL});
    if (!version)
        return COMPILER_UNUSABLE;
    if (strstr(version, "clang version") || strstr(version, "oneAPI DPC++"))
        return COMPILER_CLANG;
    return strstr(version, "Free Software Foundation") ? COMPILER_GCC : COMPILER_OTHER;
}
