#include "base/renames.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void renames_add(struct renames *renames, const char *from, const char *to)
{
    ARRAY_PUSH(renames->list, (struct renaming){arena_copy(&renames->paths, from),
                                                arena_copy(&renames->paths, to)});
}

struct error *renames_apply(const struct renames *renames)
{
    const struct renaming *list = renames->list.items;
    for (size_t done = 0; done < renames->list.count; done++) {
        if (!rename(list[done].from, list[done].to))
            continue;
        int cause = errno;
        while (done--)
            rename(list[done].to, list[done].from);
        return error_new("%s", strerror(cause));
    }
    return NULL;
}

void renames_free(struct renames *renames)
{
    free(renames->list.items);
    arena_free(&renames->paths);
}
