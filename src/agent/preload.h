/* Shared by `stave run` and its agent. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Puts a library at the front of LD_PRELOAD, unless it is in there already. */
static inline void preload_first(const char *library)
{
    const char *others = getenv("LD_PRELOAD");
    char *list;
    if (others && strstr(others, library))
        return;
    if (asprintf(&list, "%s%s%s", library, others && *others ? ":" : "", others ? others : "") < 0)
        return;
    setenv("LD_PRELOAD", list, 1);
    free(list);
}
