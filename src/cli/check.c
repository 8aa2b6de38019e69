/* stave check */
#include "analysis/check.h"
#include "base/libraries.h"
#include "base/programs.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/deadlock_watch.h"
#include "cli/injection.h"
#include "cli/output.h"
#include "cli/program.h"
#include "cli/run_directory.h"
#include "cli/supervisor.h"
#include "formats/format.h"
#include "store/check.h"
#include "store/watch.h"
#include "views/check.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK_FORMATS "text|json|html|sarif"
enum check_format { CHECK_UNSET = -1, CHECK_TEXT, CHECK_JSON, CHECK_HTML, CHECK_SARIF };

#define ENGINES "auto|none|memcheck|helgrind"
enum engine { ENGINE_UNSET = -1, ENGINE_AUTO, ENGINE_NONE, ENGINE_MEMCHECK, ENGINE_HELGRIND };

enum {
    EXIT_FOUND = 1,
    DEFAULT_LIMIT_MB = 1024,
    DEFAULT_JOB_LIMIT_MB = 8192,
    LARGEST_LIMIT_MB = 1 << 16
};

static struct settings {
    const char *output, *report, *suppressions;
    int format, engine;
    long limit_mb;
    bool memory, python, keep_running, salvage;
} settings = {.format = CHECK_UNSET, .engine = ENGINE_UNSET, .limit_mb = -1};

static struct suppressions suppressions;

static const struct option_spec options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(struct settings, output), "DIR", "STAVE_OUTPUT",
     "The run's directory, which must be new or empty. The default is stave-PROGRAM-001,\nor the "
     "next free number."},
    {"memory", 0, OPTION_FLAG, offsetof(struct settings, memory), NULL, "STAVE_CHECK_MEMORY",
     "Look for errors of memory and threads too: leaks, wrong frees and the order of locks,\nand "
     "what the engine finds."},
    {"engine", 0, OPTION_CHOICE, offsetof(struct settings, engine), ENGINES, "STAVE_CHECK_ENGINE",
     "As --memory, with this tool of valgrind: `memcheck` for invalid accesses and\nuninitialised "
     "values, `helgrind` for data races. `auto` is memcheck, if it is\ninstalled. A program built "
     "with a sanitizer runs under that."},
    {"python", 0, OPTION_FLAG, offsetof(struct settings, python), NULL, "STAVE_PYTHON",
     "Give the places of MPI calls as lines of Python."},
    {"suppressions", 's', OPTION_TEXT, offsetof(struct settings, suppressions), "FILE",
     "STAVE_CHECK_SUPPRESSIONS",
     "Leave out the problems that this file names, each on a line such as\n`resource_leak "
     "solver.c`: a kind, then a function, file, file:line or library."},
    {"keep-running", 0, OPTION_FLAG, offsetof(struct settings, keep_running), NULL,
     "STAVE_CHECK_KEEP_RUNNING",
     "Tell of a deadlock but do not end the job, so that a debugger can attach."},
    {"format", 'f', OPTION_CHOICE, offsetof(struct settings, format), CHECK_FORMATS,
     "STAVE_CHECK_FORMAT",
     "Any but text goes to standard output, and the program's own output then goes to\nstandard "
     "error."},
    {"report", 0, OPTION_TEXT, offsetof(struct settings, report), "FILE", "STAVE_CHECK_REPORT",
     "Write the report to this file, and the text as usual. Without --format, the file's\nending "
     "decides."},
    {"limit", 0, OPTION_NUMBER, offsetof(struct settings, limit_mb), "MB", "STAVE_CHECK_LIMIT",
     "The most that each rank records; its later calls are not checked. The default is\n1024, "
     "which holds about eight million calls, and 8192 for all ranks together."},
    {"salvage", 0, OPTION_FLAG, offsetof(struct settings, salvage), NULL, "STAVE_SALVAGE",
     "Read what is whole in a truncated or damaged run."},
    {0},
};

static void choose_format(void)
{
    const char *ending = settings.report ? strrchr(settings.report, '.') : NULL;
    if (settings.format == CHECK_UNSET && ending)
        error_free(options_choose(CHECK_FORMATS, ending + 1, &settings.format));
    if (settings.format == CHECK_UNSET)
        settings.format = CHECK_TEXT;
    if (!settings.report && settings.format != CHECK_TEXT)
        settings.report = "-";
}

static bool reports_on_standard_output(void)
{
    return settings.report && !strcmp(settings.report, "-");
}

static void write_text(const struct run *run, FILE *out)
{
    struct screen screen = screen_on(out);
    check_text(run, &screen);
    fflush(out);
}

static struct error *write_report(const struct run *run)
{
    FILE *out;
    TRY(output_open(settings.report, &out));
    if (settings.format == CHECK_JSON)
        check_json(run, out);
    else if (settings.format == CHECK_HTML)
        check_html(run, out);
    else if (settings.format == CHECK_SARIF)
        check_sarif(run, out);
    else
        write_text(run, out);
    return output_close(settings.report, out);
}

static bool has_failed(const struct run *run)
{
    return check_count(run->check, SEVERITY_ERROR) || check_count(run->check, SEVERITY_WARNING);
}

static struct error *open_checked(const char *path, struct run **run)
{
    TRY(run_open(path, &(struct read_options){.salvage = settings.salvage}, run));
    struct check *check = (*run)->check;
    if (!check)
        return error_new("%s holds no calls to check; record them with: stave check COMMAND",
                         (*run)->directory);
    if (settings.suppressions)
        check->rules.count = 0;
    ARRAY_EACH (rule, suppressions.rules)
        ARRAY_PUSH(check->rules, *rule);
    check_run(*run);
    return NULL;
}

static struct error *conclude(const struct run *run, FILE *text, int *status)
{
    if (has_failed(run))
        *status = EXIT_FOUND;
    if (!reports_on_standard_output())
        write_text(run, text);
    return settings.report ? write_report(run) : NULL;
}

static struct error *check_stored(const char *path, FILE *text, int *status)
{
    AUTO_RUN *run = NULL;
    TRY(open_checked(path, &run));
    return conclude(run, text, status);
}

struct vigil {
    struct deadlock_watch watch;
    bool is_launcher, has_told_of_standstill;
};

static void tell_of_standstill(const char *directory)
{
    struct screen screen = screen_on(stderr);
    screen_say(
        &screen, STYLE_PLAIN, "stave: ",
        "every rank has been in one MPI call for %d s, but no deadlock is certain, so the job goes "
        "on; `stave top` shows where each is",
        STANDSTILL_AFTER_S);
    AUTO_RUN *run = NULL;
    struct error *error = open_checked(directory, &run);
    if (!error && has_failed(run))
        write_text(run, stderr);
    error_free(error);
}

static bool is_hopeless(void *context)
{
    struct vigil *vigil = context;
    struct screen screen = screen_on(stderr);
    switch (deadlock_watch_look(&vigil->watch)) {
    case JOB_DEADLOCKED:
        if (settings.keep_running)
            write_text(vigil->watch.deadlocked, stderr);
        return !settings.keep_running;
    case JOB_DEAD: /* Open MPI 4's mpirun now and then hangs once its ranks have aborted */
        if (vigil->is_launcher)
            screen_say(&screen, STYLE_PLAIN, "stave: ",
                       "all ranks have ended but the launcher has not, so it is ended now");
        return vigil->is_launcher;
    case JOB_STANDS_STILL:
        if (!vigil->has_told_of_standstill)
            tell_of_standstill(vigil->watch.directory);
        vigil->has_told_of_standstill = true;
        return false;
    default:
        return false;
    }
}

struct recording {
    const struct injection *injection;
    const struct run_directory *directory;
    const char *engine; /* null without --memory */
    struct vigil vigil;
    int wait_status;
};

static struct error *record(char **words, struct recording *recording)
{
    const struct run_directory *directory = recording->directory;
    struct launch launch = {0};
    struct error *error =
        launch_open(&launch, directory->path, STORE_CLOCK_UNSET, directory->seat.rank, words);
    if (!error) {
        store_append_fact(&launch.stream, STORE_CHECK_FACT, recording->engine ? "memory" : "mpi");
        if (recording->engine)
            store_append_fact(&launch.stream, STORE_ENGINE_FACT, recording->engine);
        ARRAY_EACH (rule, suppressions.rules)
            store_append_fact(&launch.stream, STORE_SUPPRESSION_FACT, *rule);
        injection_apply(recording->injection, directory->path, STORE_CLOCK_UNSET);
        /* Inside a launcher, the end of one rank ends all. */
        error = supervise_with(
            words, &launch,
            directory->seat.rank <= 0 ? &(struct watchdog){is_hopeless, &recording->vigil} : NULL,
            &recording->wait_status);
    }
    if (error) {
        run_directory_discard(directory, launch.file.path);
    } else {
        if (recording->vigil.watch.deadlocked && !settings.keep_running)
            store_append_fact(&launch.stream, STORE_DEADLOCK_FACT, "");
        if (recording->wait_status)
            launch_await_stragglers(&launch);
        launch_end(&launch, recording->wait_status);
    }
    launch_close(&launch);
    return error;
}

/* `engine` stays null without --memory. */
static struct error *choose_engine(char **words, const char **engine)
{
    if (!settings.memory && settings.engine == ENGINE_UNSET)
        return NULL;
    AUTO_FREE char *valgrind = settings.engine == ENGINE_NONE ? NULL : program_find("valgrind");
    if (!valgrind && settings.engine > ENGINE_NONE)
        return error_new(
            "--engine needs valgrind, which is not on the PATH; install it (on Debian: apt "
            "install valgrind), or build the program with -fsanitize=address or thread");
    if (valgrind)
        TRY(error_wrap(library_require(LIBRARY_EXPAT), "only --engine none works"));
    *engine = settings.engine == ENGINE_NONE       ? "none"
              : !valgrind                          ? "missing"
              : settings.engine == ENGINE_HELGRIND ? "helgrind"
                                                   : "memcheck";
    setenv(STORE_ENV_ENGINE, *engine, 1);
    setenv(STORE_ENV_VALGRIND, valgrind ? valgrind : "", 1);
    setenv(STORE_ENV_SUBJECT, text_base_name(program_subject(words)), 1);
    if (valgrind && settings.engine <= ENGINE_AUTO && launcher_seat(environ).rank <= 0) {
        struct screen screen = screen_on(stderr);
        screen_say(
            &screen, STYLE_PLAIN, "stave: ",
            "unless it was built with a sanitizer, the program runs under valgrind, tens of times "
            "slower; --engine none keeps only the quick checks");
    }
    return NULL;
}

static struct error *choose_limit(void)
{
    bool is_default = settings.limit_mb < 0;
    if (!is_default && (settings.limit_mb < 1 || settings.limit_mb > LARGEST_LIMIT_MB))
        return error_new("--limit: %ld is not from 1 to %d", settings.limit_mb, LARGEST_LIMIT_MB);
    injection_set_number(STORE_ENV_CHECK, is_default ? DEFAULT_LIMIT_MB : settings.limit_mb);
    injection_set_number(STORE_ENV_CHECK_JOB, is_default ? DEFAULT_JOB_LIMIT_MB : 0);
    return NULL;
}

/* The program's output must not end up in the middle of a report. */
static struct error *record_aside(char **words, struct recording *recording)
{
    int kept = reports_on_standard_output() ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : -1;
    if (kept >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    struct error *error = record(words, recording);
    if (kept >= 0) {
        dup2(kept, STDOUT_FILENO);
        close(kept);
    }
    return error;
}

static struct error *check_command_line(char **words, int *status)
{
    TRY(program_check(words));
    if (getenv(STORE_ENV_DIRECTORY))
        return error_new("check cannot run under another `stave run` or `stave check`; keep one");
    const char *engine = NULL;
    TRY(choose_limit());
    TRY(choose_engine(words, &engine));
    injection_set_number(STORE_ENV_PYTHON, settings.python);
    CLEANUP(injection_free) struct injection injection = {0};
    TRY(injection_find(&injection, engine ? WITH_WATCH : 0));
    CLEANUP(run_directory_free) struct run_directory directory = {0};
    TRY(run_directory_open(&directory, settings.output, program_subject(words)));
    struct recording recording = {
        &injection,
        &directory,
        engine,
        {{directory.name, !settings.keep_running}, program_role(words[0]) == PROGRAM_MPI_LAUNCHER}};
    const struct deadlock_watch *watch = &recording.vigil.watch;
    struct error *error = record_aside(words, &recording);
    if (!error && run_directory_leave(&directory, recording.wait_status != 0)) {
        /* In one piece, since a launcher interleaves its ranks' output. */
        static char whole[1 << 16];
        setvbuf(stderr, whole, _IOFBF, sizeof whole);
        fputc('\n', stderr);
        error = watch->deadlocked && watch->ends_job ? conclude(watch->deadlocked, stderr, status)
                                                     : check_stored(directory.name, stderr, status);
    }
    deadlock_watch_free(&recording.vigil.watch);
    if (!error && !*status)
        *status = end_like(recording.wait_status);
    return error;
}

static struct error *execute(char **words, int *status)
{
    struct stat found;
    choose_format();
    if (settings.suppressions)
        TRY(suppressions_read(&suppressions, settings.suppressions));
    AUTO_FREE char *program = words[0] ? program_find(words[0]) : NULL;
    if (!words[0] || (!words[1] && !program && !stat(words[0], &found) &&
                      (S_ISDIR(found.st_mode) || is_measurement(words[0]))))
        return check_stored(words[0], stdout, status);
    return check_command_line(words, status);
}

const struct command check_command = {
    .name = "check",
    .arguments = "[OPTIONS] [--] COMMAND... | [RUN]",
    .summary = "Find a program's MPI, memory and thread errors",
    .description = "The program needs no rebuild; with -g, problems have source lines. A job that "
                   "deadlocks is ended.\n"
                   "The exit status is 1 if there is an error or a warning, and else COMMAND's. "
                   "Given a RUN that it\n"
                   "recorded earlier, or nothing for the latest here, it checks that again.\n\n"
                   "Examples:\n"
                   "  stave check mpirun -n 4 ./app input.txt\n"
                   "  stave check --format json stave-app-001",
    .options = options,
    .settings = &settings,
    .runs_a_program = true,
    .execute = execute,
};
