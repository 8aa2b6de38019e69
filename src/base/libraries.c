#include "base/libraries.h"

#include <string.h>

/* The build defines it for this file alone, as in "+OTF2+ZSTD+". */
#ifndef ABSENT_LIBRARIES
#define ABSENT_LIBRARIES "+"
#endif

static const struct {
    const char *mark, *name, *packages, *use;
} libraries[] = {
#define LIBRARY(id, name, packages, use) {"+" #id "+", name, packages, use},
#include "base/libraries.def"
};

const char *library_name(enum library library)
{
    return libraries[library].name;
}

bool library_is_built_in(enum library library)
{
    return !strstr(ABSENT_LIBRARIES, libraries[library].mark);
}

struct error *library_require(enum library library)
{
    if (library_is_built_in(library))
        return NULL;
#ifndef __x86_64__
    if (library == LIBRARY_ZYDIS)
        return error_new("%s work on x86-64 only", libraries[library].use);
#endif
    return error_new("this Stave was built without %s, which it needs for %s; install that (on "
                     "Debian: %s) and build Stave again",
                     libraries[library].name, libraries[library].use, libraries[library].packages);
}
