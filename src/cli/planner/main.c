/* stave-planner DIRECTORY BINARY
 *
 * The runtime starts this for a binary that `stave run` could not foresee, such as a library that
 * is opened later, or a program that a script starts. */
#include "base/memory.h"
#include "base/text.h"
#include "model/patching/planner.h"
#include "store/plan.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    AUTO_FREE char *path = argc == 3 ? format_string("%s/" PLAN_RULES_FILE, argv[1]) : NULL;
    struct stat status;
    if (!path || stat(path, &status)) {
        fputs("stave-planner is started by `stave run`, and not by hand\n", stderr);
        return 2;
    }
    AUTO_FREE char *content = allocate((size_t)status.st_size + 1, 1);
    struct rules rules = {content, text_read_file(path, content, (size_t)status.st_size + 1)};
    /* The runtime reports a missing plan, and the program's standard error is not ours to use. */
    struct error *error = planner_prepare(argv[1], &rules, argv[2]);
    int exit_status = error ? 2 : 0;
    error_free(error);
    return exit_status;
}
