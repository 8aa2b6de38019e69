/* What lies behind the opaque types of stave/read.h. */
#pragma once

#include "model/profile.h"
#include "stave/read.h"

#include <locale.h>

struct stave_run {
    struct run *run;
    struct profile profile;
    locale_t locale;
    struct stave_cursor *cursors; /* the open ones, as a list */
    /* Work was abandoned half way, so the run can only be closed, and most of it stays allocated.
     */
    bool broken;
};

/* Does work that may allocate, in the locale that the model expects. What would end the `stave`
 * command becomes an error. */
struct stave_error *api_attempt(struct stave_run *run, struct error *(*work)(void *context),
                                void *context);

void api_translate(const struct event *events, size_t count, uint32_t location,
                   struct stave_event *out);
