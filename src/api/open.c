/* Opening a run, and errors. */
#include "api/handles.h"

#include "base/progress.h"
#include "base/scratch.h"
#include "formats/format.h"

#include <pthread.h>

/* For when there is no memory to make one. */
static struct error no_memory = {(char[]){"out of memory"}};

static struct stave_error *api_error(struct error *error)
{
    return (struct stave_error *)error;
}

const char *stave_error_message(const struct stave_error *error)
{
    return error ? ((const struct error *)error)->message : "no error";
}

void stave_error_free(struct stave_error *error)
{
    if (error != api_error(&no_memory))
        error_free((struct error *)error);
}

const char *stave_read_version(void)
{
    return STAVE_VERSION;
}

struct stave_error *api_attempt(struct stave_run *run, struct error *(*work)(void *context),
                                void *context)
{
    jmp_buf rescue;
    if (run->broken)
        return api_error(&no_memory);
    locale_t callers = uselocale(run->locale);
    struct error *volatile error = &no_memory;
    memory_rescue = &rescue;
    scratch_failure = NULL;
    if (setjmp(rescue)) {
        run->broken = true;
        error = scratch_failure ? scratch_failure : error;
    } else {
        error = work(context);
    }
    memory_rescue = NULL;
    uselocale(callers);
    return api_error(error);
}

struct opening {
    const char *path;
    unsigned flags;
    struct stave_run *opened;
};

static struct error *open_run(void *context)
{
    const struct opening *opening = context;
    unsigned unknown = opening->flags &
                       ~(unsigned)(STAVE_OPEN_EVENTS | STAVE_OPEN_SALVAGE | STAVE_OPEN_KEEP_CLOCKS);
    if (unknown)
        return error_new("version " STAVE_VERSION " of Stave's library lacks the flags %#x",
                         unknown);
    struct read_options options = {.events = opening->flags & STAVE_OPEN_EVENTS,
                                   .salvage = opening->flags & STAVE_OPEN_SALVAGE,
                                   .keep_clocks = opening->flags & STAVE_OPEN_KEEP_CLOCKS};
    progress_hide();
    TRY(run_open(opening->path, &options, &opening->opened->run));
    profile_build(&opening->opened->profile, opening->opened->run, NULL);
    return NULL;
}

struct stave_error *stave_run_open(const char *path, unsigned flags, struct stave_run **run)
{
    /* libotf2's error handler and libelf's version belong to the whole process. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    *run = calloc(1, sizeof **run);
    if (!*run)
        return api_error(&no_memory);
    (*run)->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    pthread_mutex_lock(&lock);
    struct stave_error *error = api_attempt(*run, open_run, &(struct opening){path, flags, *run});
    pthread_mutex_unlock(&lock);
    if (error) {
        stave_run_close(*run);
        *run = NULL;
    }
    return error;
}

void stave_run_close(struct stave_run *run)
{
    if (!run)
        return;
    while (run->cursors)
        stave_cursor_close(run->cursors);
    if (!run->broken) {
        profile_free(&run->profile);
        run_free(&run->run);
    }
    if (run->locale)
        freelocale(run->locale);
    free(run);
}
