/* stave run */
#include "base/buffer.h"
#include "cli/command.h"
#include "cli/injection.h"
#include "cli/program.h"
#include "cli/run_directory.h"
#include "cli/selection.h"
#include "cli/supervisor.h"
#include "model/load.h"
#include "store/environment.h"
#include "views/report.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static struct settings {
    const char *output, *sample, *budget, *filter;
    struct option_list probes;
    int clock;
    bool quiet;
} settings;

static const struct option_spec options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(struct settings, output), "DIR", "STAVE_OUTPUT",
     "The run's directory, which must be new or empty. The default is stave-PROGRAM-001,\nor the "
     "next free number."},
    {"sample", 0, OPTION_TEXT, offsetof(struct settings, sample), "HZ|off", "STAVE_SAMPLE",
     "Samples a second of each thread's CPU time, up to 10000. The default is 100.\n`off` also "
     "leaves out the calling paths of MPI calls."},
    {"budget", 0, OPTION_TEXT, offsetof(struct settings, budget), "PCT|off", "STAVE_BUDGET",
     "The share of the run time that function probes may cost. The default is 2.\nShort, frequent "
     "functions lose their probes until it holds; `off` keeps all."},
    {"filter", 0, OPTION_TEXT, offsetof(struct settings, filter), "FILE", "STAVE_FILTER",
     "Leave out the probed functions and user regions that this file, in Score-P's "
     "syntax,\nexcludes."},
    {"probe", 0, OPTION_LIST, offsetof(struct settings, probes), "GLOB", "STAVE_PROBE",
     "Count and time every visit of the functions that match, with no rebuild. Repeat the\noption, "
     "or part several patterns by semicolons."},
    {"quiet", 'q', OPTION_FLAG, offsetof(struct settings, quiet), NULL, "STAVE_QUIET",
     "Print no summary."},
    /* In the order of enum store_clock. */
    {"clock", 0, OPTION_CHOICE, offsetof(struct settings, clock), "auto|counter|monotonic",
     "STAVE_CLOCK",
     "The clock. `auto` takes the cycle counter where it is steady, else the slower\nmonotonic "
     "clock."},
    {0},
};

static void print_summary(const struct run *run, const char *name)
{
    AUTO_PROFILE profile;
    profile_build(&profile, run, NULL);
    AUTO_BALANCE balance;
    balance_analyse(&balance, &profile);
    AUTO_BUFFER more = {0};
    buffer_add(&more, "stave report%s", *name == '-' ? " --" : "");
    buffer_add_word(&more, name);
    /* In one piece, since a launcher interleaves its ranks' output. */
    static char whole[1 << 16];
    setvbuf(stderr, whole, _IOFBF, sizeof whole);
    struct screen screen = screen_on(stderr);
    fputc('\n', stderr);
    report_summary(&(struct report){&profile, &balance, true}, &screen, more.text);
    fflush(stderr);
}

/* Even a quiet run is read once, which keeps its names while the binaries are still there. */
static void conclude(const struct run_directory *directory)
{
    AUTO_RUN *run = NULL;
    struct error *error = run_load(directory->path, false, &run);
    struct screen screen = screen_on(stderr);
    if (error)
        screen_say(&screen, STYLE_PLAIN, "stave: ", "%s", error->message);
    else if (!settings.quiet)
        print_summary(run, directory->name);
    error_free(error);
}

static struct error *measure(char **words, const struct injection *injection,
                             struct selection *selection, const struct run_directory *directory,
                             int *wait_status)
{
    struct launch launch = {0};
    struct error *error = selection_prepare(selection, directory->path, program_subject(words));
    if (!error)
        error = launch_open(&launch, directory->path, settings.clock, directory->seat.rank, words);
    if (!error) {
        injection_apply(injection, directory->path, settings.clock);
        error = supervise(words, &launch, wait_status);
    }
    if (error) {
        if (directory->seat.size == 1)
            selection_discard(selection);
        run_directory_discard(directory, launch.file.path);
    } else {
        if (directory->seat.rank <= 0)
            selection_report(selection, &launch.stream);
        launch_end(&launch, *wait_status);
    }
    launch_close(&launch);
    return error;
}

/* As in `stave run mpirun stave run ./app`: the outer run measures the command already. */
static struct error *join_outer_run(char **words)
{
    execvp(words[0], words);
    return error_new("cannot run %s: %s", words[0], strerror(errno));
}

static struct error *choose_sample_rate(void)
{
    enum { FASTEST_HZ = 10000 };
    const char *text = settings.sample ? settings.sample : "100";
    char *end;
    long rate = strtol(text, &end, 10);
    if (strcasecmp(text, "off") != 0 &&
        (end == text || (*end && strcasecmp(end + strspn(end, " "), "hz") != 0) || rate < 0 ||
         rate > FASTEST_HZ))
        return error_new("--sample: '%s' is neither a rate from 1 to %d nor `off`", text,
                         FASTEST_HZ);
    injection_set_number(STORE_ENV_SAMPLE_HZ, rate);
    return NULL;
}

static struct error *choose_budget(void)
{
    const char *text = settings.budget ? settings.budget : "2";
    char *end;
    double percent = strtod(text, &end);
    if (!strcasecmp(text, "off"))
        percent = 0;
    else if (end == text || (*end && strcmp(end + strspn(end, " "), "%") != 0) ||
             !(percent >= 0.001 && percent <= 100))
        return error_new("--budget: '%s' is neither a percentage from 0.001 to 100, such as 2 or "
                         "0.5, nor `off`",
                         text);
    injection_set_number(STORE_ENV_BUDGET, (long)(percent * 1e4 + 0.5));
    return NULL;
}

static struct error *execute(char **words, int *status)
{
    if (!words[0])
        return error_new("run needs a command to measure, as in: stave run mpirun -n 4 ./app");
    TRY(program_check(words));
    const char *outer = getenv(STORE_ENV_DIRECTORY);
    AUTO_FREE char *wanted = settings.output ? realpath(settings.output, NULL) : NULL;
    if (outer && (!settings.output || (wanted && !strcmp(wanted, outer))))
        return join_outer_run(words);
    TRY(choose_sample_rate());
    TRY(choose_budget());
    CLEANUP(selection_free) struct selection selection = {0};
    TRY(selection_read(&selection, settings.filter, &settings.probes));
    CLEANUP(injection_free) struct injection injection = {0};
    TRY(injection_find(&injection));
    CLEANUP(run_directory_free) struct run_directory directory = {0};
    TRY(run_directory_open(&directory, settings.output, program_subject(words)));
    int wait_status = 0;
    TRY(measure(words, &injection, &selection, &directory, &wait_status));
    if (run_directory_leave(&directory, wait_status != 0))
        conclude(&directory);
    *status = end_like(wait_status);
    return NULL;
}

const struct command run_command = {
    .name = "run",
    .arguments = "[OPTIONS] [--] COMMAND...",
    .summary = "Measure a program, and say what slows it down",
    .description = "The program needs no rebuild. `stave run` may stand before the launcher or "
                   "after it. It prints\n"
                   "a summary on standard error, and ends with COMMAND's exit status.\n\n"
                   "Examples:\n"
                   "  stave run mpirun -n 4 ./app input.txt\n"
                   "  srun stave run -o before-tuning ./app",
    .options = options,
    .settings = &settings,
    .runs_a_program = true,
    .execute = execute,
};
