#include "cli/conclusion.h"

#include "base/buffer.h"
#include "base/scratch.h"
#include "cli/counting.h"
#include "cli/opening.h"
#include "model/load.h"
#include "model/python.h"
#include "store/environment.h"
#include "store/python.h"
#include "views/report.h"

/* As python3.11, but not python-config or python_solver. */
static bool runs_python(const struct process *process)
{
    AUTO_FREE char *program =
        format_string("%.*s", (int)strcspn(process->command, " "), process->command);
    const char *rest = text_after(text_base_name(program), "python");
    return rest && strspn(rest, "0123456789.t") == strlen(rest);
}

/* Python without --python, and --python without Python. */
static void add_python_hint(struct run *run)
{
    bool has_interpreter = false, is_explained = false;
    ARRAY_EACH (process, run->processes)
        has_interpreter |= runs_python(process);
    ARRAY_EACH (region, run->regions)
        is_explained |= region_is_python(region);
    ARRAY_EACH (problem, run->problems)
        is_explained |= !strcmp(problem->kind, STORE_PYTHON_UNSUPPORTED);
    const char *setting = getenv(STORE_ENV_PYTHON);
    bool was_asked = setting && *setting == '1';
    if (was_asked && !is_explained)
        run_problem(run, "no_python", -1,
                    "--python saw no Python function; it needs an interpreter that is the program "
                    "or is linked to it, and not one that is opened later");
    else if (!was_asked && has_interpreter)
        run_problem(run, "python_hint", -1,
                    "this is a Python program; `stave run --python` shows its functions instead of "
                    "the interpreter's");
}

static void print_summary(struct run *run, const char *name)
{
    counting_forget_warnings(run);
    add_python_hint(run);
    AUTO_ANALYSIS analysis;
    analysis_at_a_glance(&analysis, run, NULL, true);
    AUTO_BUFFER more = {0};
    buffer_add(&more, "stave report%s", *name == '-' ? " --" : "");
    buffer_add_word(&more, name);
    /* In one piece, since a launcher interleaves its ranks' output. */
    static char whole[1 << 16];
    setvbuf(stderr, whole, _IOFBF, sizeof whole);
    struct screen screen = screen_on(stderr);
    fputc('\n', stderr);
    report_summary(&(struct report){&analysis, &analysis.profile, &analysis.balance, true}, &screen,
                   more.text);
    fflush(stderr);
}

struct conclusion {
    const struct run_directory *directory;
    bool quiet;
};

static void conclude(void *context)
{
    const struct run_directory *directory = ((struct conclusion *)context)->directory;
    bool quiet = ((struct conclusion *)context)->quiet;
    AUTO_RUN *run = NULL;
    struct error *error =
        run_load_directory(directory->path, &(struct loading){.only_reported = true}, &run);
    if (!error && !quiet)
        error = reopen_for_glance(&run, false);
    struct screen screen = screen_on(stderr);
    if (error)
        screen_say(&screen, STYLE_PLAIN, "stave: ", "%s", error->message);
    else if (!quiet)
        print_summary(run, directory->name);
    error_free(error);
}

/* The command has ended by now, and its status must not give way to ours. */
void conclude_run(const struct run_directory *directory, bool quiet)
{
    if (!memory_attempt(conclude, &(struct conclusion){directory, quiet}))
        fprintf(stderr, "stave: no summary (%s), but the run is whole; try: stave report %s\n",
                scratch_failure ? scratch_failure->message : "out of memory", directory->name);
    fflush(stderr);
}
