/* One experiment, from the variables to the files that Score-P would leave. */
#include "measuring/measuring.h"

#include "cli/conclusion.h"
#include "cli/experiment.h"
#include "cli/plugins.h"
#include "cli/program.h"
#include "cli/supervisor.h"
#include "model/notices.h"
#include "views/outcome.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static FILE *create_in(const char *directory, const char *name)
{
    AUTO_FREE char *path = format_string("%s/%s", directory, name);
    return fopen(path, "we");
}

static void keep_copy(const char *path, const char *directory, const char *name)
{
    FILE *in = path ? fopen(path, "re") : NULL, *out = in ? create_in(directory, name) : NULL;
    char block[4096];
    for (size_t size; out && (size = fread(block, 1, sizeof block, in));)
        fwrite(block, 1, size, out);
    if (out)
        fclose(out);
    if (in)
        fclose(in);
}

static void keep_settings(const struct wishes *wishes, const char *directory)
{
    FILE *out = create_in(directory, "scorep.cfg");
    if (out) {
        variables_print(out);
        fclose(out);
    }
    keep_copy(wishes->run.filter, directory, "scorep.filter");
    keep_copy(wishes->selection_file, directory, "scorep.selective");
}

/* The file has no name, so each rank has its own. */
static struct error *offer_built_in_filter(struct wishes *wishes)
{
    if (!wishes->built_in_filter)
        return NULL;
    int fd = memfd_create("filter", MFD_CLOEXEC);
    if (dprintf(fd, "%s", wishes->built_in_filter) < 0)
        return error_new("cannot read the program's built-in filter: %s", strerror(errno));
    wishes->run.base_filter = arena_format(&wishes->strings, "/proc/self/fd/%d", fd);
    return NULL;
}

static struct error *write_files(const struct run *run, const char *directory)
{
    const char *format = variable_is_on("SCOREP_ENABLE_PROFILING")
                             ? variable_text("SCOREP_PROFILING_FORMAT")
                             : "none";
    AUTO_FREE char *name =
        format_string("%s.cubex", *variable_text("SCOREP_PROFILING_BASE_NAME")
                                      ? variable_text("SCOREP_PROFILING_BASE_NAME")
                                      : "profile");
    AUTO_FREE char *tau = format_string("%s/tau", directory);
    if (!strcmp(format, "tau_snapshot"))
        TRY(run_write(run, format_named("tau"), tau, false));
    return experiment_write(run, directory, is_among(format, "none tau_snapshot") ? NULL : name,
                            false);
}

static void conclude(struct experiment *experiment, const struct run_settings *settings)
{
    AUTO_RUN *run = NULL;
    struct error *error =
        run_open(experiment->run.path, &(struct read_options){.events = true}, &run);
    if (!error)
        error = write_files(run, experiment->path);
    experiment_settle(experiment);
    if (error)
        note("%s; `stave convert %s` tries again", error->message, experiment->path);
    error_free(error);
    if (run && variable_is_on("SCOREP_VERBOSE")) {
        conclude_run(&(struct run_directory){experiment->path,
                                             arena_format(&run->arena, "%s/" STORE_INNER_RUN,
                                                          experiment->path)},
                     false);
    } else if (run) {
        /* Filters are shared among programs, and Score-P is silent about their spare patterns. */
        run_forget_problems(run, "unmatched_pattern");
        counting_forget_warnings(run);
        struct screen screen = screen_on(stderr);
        if (run->problems.count)
            note("about the measurement in %s:", experiment->path);
        ARRAY_EACH (problem, run->problems)
            say_problem(problem, &screen);
    }
    consumers_feed(&settings->consumers, experiment->path);
}

static struct error *measure(struct wishes *wishes, const char *program, char **words,
                             int *wait_status, char **directory)
{
    AUTO_FREE char *subject = program ? NULL : program_find(program_subject(words));
    TRY(wishes_read(wishes, program ?: subject ?: program_subject(words)));
    TRY(offer_built_in_filter(wishes));
    wishes->run.program = program;
    AUTO_MEASUREMENT measurement;
    TRY(measurement_prepare(&measurement, &wishes->run));
    CLEANUP(experiment_free) struct experiment experiment = {0};
    TRY(experiment_open(&experiment));
    if (wishes->speaks)
        keep_settings(wishes, experiment.path);
    TRY(measurement_run(&measurement, words, &experiment.run, wait_status));
    if (experiment_leave(&experiment)) {
        conclude(&experiment, &wishes->run);
        *directory = format_string("%s", experiment.path);
    } else if (*wait_status) {
        if (!WIFSIGNALED(*wait_status) ||
            (WTERMSIG(*wait_status) != SIGTERM && WTERMSIG(*wait_status) != SIGKILL))
            note("should the job end before its results are written, run: stave convert %s",
                 experiment.path);
        /* A launcher ends the job when it sees this rank fail. */
        experiment_await_others(&experiment);
    }
    return NULL;
}

struct error *measure_command(const char *program, char **words, int *wait_status, char **directory)
{
    setenv(SCOREP_ENV_STARTED, "1", 1);
    static struct wishes wishes; /* as the options of `stave run`, it lasts to the end */
    wishes.speaks = launcher_seat(environ).rank <= 0;
    AUTO_ARRAY(char *) environment = {0};
    for (char **setting = environ; *setting; setting++)
        ARRAY_PUSH(environment, *setting);
    ARRAY_PUSH(environment, NULL);
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    if (wishes.speaks)
        variables_check();
    if (variable_is_on("SCOREP_ENABLE_PROFILING") || variable_is_on("SCOREP_ENABLE_TRACING")) {
        struct error *error = measure(&wishes, program, words, wait_status, directory);
        if (!error)
            return NULL;
        if (wishes.speaks)
            note("the program runs unmeasured: %s", error->message);
        error_free(error);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    execvpe(program ?: words[0], words, environment.items);
    return error_new("cannot run %s: %s", program ?: words[0], strerror(errno));
}

/* scorep-measure FILE NAME ARGUMENTS... */
struct error *measure_execute(char **words, int *status)
{
    if (!words[1] || !words[2])
        return error_new("programs that `scorep` has built start this themselves");
    AUTO_FREE char *program = format_string("%s%s", strchr(words[1], '/') ? "" : "./", words[1]);
    AUTO_FREE char *directory = NULL;
    int wait_status = 0;
    TRY(measure_command(program, words + 2, &wait_status, &directory));
    *status = end_like(wait_status);
    return NULL;
}
