/* stave-feeder PLUGIN ARGUMENTS [RUN]: the process in which a consumer of events runs. */
#include "stave/plugin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* The text may be a plug-in's, or a path. */
static void say(const char *text)
{
    for (; *text; text++)
        fputc((unsigned char)*text < ' ' || *text == '\x7f' ? '?' : *text, stderr);
}

static void give_up_on(const char *failure, const char *subject)
{
    if (!failure)
        return;
    fputs("stave: ", stderr);
    say(subject);
    say(*subject ? ": " : "");
    say(failure);
    fputc('\n', stderr);
    exit(2);
}

static void check(const struct stave_error *error)
{
    static const struct stave_error *volatile last; /* the exit would leave it unreachable */
    last = error;
    give_up_on(error ? stave_error_message(last) : NULL, "");
}

#define FIND(library, name) ((__typeof__(name) *)dlsym(library, #name))

int main(int argc, char **argv)
{
    give_up_on(argc < 3 ? "stave-feeder is started by `stave feed`, and not by hand" : NULL, "");
    const char *path = argv[1];
    void *library = dlopen(path, RTLD_NOW);
    give_up_on(library ? NULL : dlerror(), "cannot load the plug-in");
    __typeof__(stave_consumer_begin) *begin = FIND(library, stave_consumer_begin);
    __typeof__(stave_consumer_event) *take = FIND(library, stave_consumer_event);
    __typeof__(stave_consumer_end) *end = FIND(library, stave_consumer_end);
    give_up_on(take ? NULL : "it defines no stave_consumer_event", path);

    struct stave_run *run;
    struct stave_cursor *cursor;
    check(stave_run_open(argv[3], STAVE_OPEN_EVENTS, &run));
    struct stave_run_info info;
    stave_get_run(run, &info, sizeof info);
    give_up_on(info.has_events ? NULL
                               : "it has only a profile; record a trace with `stave run --trace`",
               argv[3] ? argv[3] : "the latest run");
    check(stave_cursor_open(run, STAVE_ALL_LOCATIONS, &cursor));
    give_up_on(begin ? begin(run, argv[2]) : NULL, path);
    const struct stave_event *event;
    for (check(stave_cursor_next(cursor, &event)); event; check(stave_cursor_next(cursor, &event)))
        give_up_on(take(event), path);
    give_up_on(end ? end() : NULL, path);
    stave_run_close(run);
    return 0;
}
