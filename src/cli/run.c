/* stave run */
#include "base/buffer.h"
#include "cli/command.h"
#include "cli/conclusion.h"
#include "cli/measurement.h"
#include "cli/plugins.h"
#include "cli/program.h"
#include "cli/supervisor.h"
#include "store/environment.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static struct run_settings settings = {.trace_keep = -1};

static const struct option_spec options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(struct run_settings, output), "DIR", "STAVE_OUTPUT",
     "The run's directory, which must be new or empty. The default is stave-PROGRAM-001,\nor the "
     "next free number."},
    {"trace", 0, OPTION_FLAG, offsetof(struct run_settings, trace), NULL, "STAVE_TRACE",
     "Record every event as well as the profile, for `stave analyze` and `stave convert`."},
    {"trace-limit", 0, OPTION_TEXT, offsetof(struct run_settings, trace_limit), "SIZE",
     "STAVE_TRACE_LIMIT",
     "The most that the trace may take on each node, such as 500M or 20G. The default is 2G,\nand "
     "at most half of the free disk space for all nodes together."},
    /* In the order of enum store_trace_keep. */
    {"trace-keep", 0, OPTION_CHOICE, offsetof(struct run_settings, trace_keep), "first|last",
     "STAVE_TRACE_KEEP",
     "At the limit, `first` stops tracing and `last` overwrites the oldest events. The "
     "profile\ngoes on in either case."},
    {"sample", 0, OPTION_TEXT, offsetof(struct run_settings, sample), "HZ|off", "STAVE_SAMPLE",
     "Samples a second of each thread's CPU time, up to 10000. The default is 100.\n`off` also "
     "leaves out the calling paths of MPI calls."},
    {"budget", 0, OPTION_TEXT, offsetof(struct run_settings, budget), "PCT|off", "STAVE_BUDGET",
     "The share of the run time that function probes may cost. The default is 2.\nShort, frequent "
     "functions lose their probes until it holds; `off` keeps all."},
    {"filter", 0, OPTION_TEXT, offsetof(struct run_settings, filter), "FILE", "STAVE_FILTER",
     "Leave out the probed functions and user regions that this file, in Score-P's "
     "syntax,\nexcludes."},
    {"probe", 0, OPTION_LIST, offsetof(struct run_settings, probes), "GLOB", "STAVE_PROBE",
     "Count and time every visit of the functions that match, with no rebuild. Repeat the\noption, "
     "or part several patterns by semicolons."},
    {"io", 0, OPTION_FLAG, offsetof(struct run_settings, io), NULL, "STAVE_IO",
     "Count the bytes, calls and time of POSIX, stdio and MPI-IO, by file and call path."},
    {"memory", 0, OPTION_FLAG, offsetof(struct run_settings, memory), NULL, "STAVE_MEMORY",
     "Count allocations, the peak and what is never freed. Totals are exact; call paths\nsample "
     "the small blocks."},
    {"memory-exact", 0, OPTION_FLAG, offsetof(struct run_settings, memory_exact), NULL,
     "STAVE_MEMORY_EXACT", "As --memory, with the call path of every block. It is slower."},
    {"gpu", 0, OPTION_FLAG, offsetof(struct run_settings, gpu), NULL, "STAVE_GPU",
     "Measure CUDA's calls, kernels and copies, and NVTX ranges. OpenCL, OpenACC, OpenMP\ntarget "
     "and Kokkos need no option."},
    {"cupti", 0, OPTION_TEXT, offsetof(struct run_settings, cupti), "FILE", "STAVE_CUPTI",
     "As --gpu, with this libcupti.so in place of the one that Stave would find."},
    {"python", 0, OPTION_FLAG, offsetof(struct run_settings, python), NULL, "STAVE_PYTHON",
     "Show Python's functions, above the C and MPI calls that they make."},
    {"counters", 0, OPTION_LIST, offsetof(struct run_settings, counters), "LIST", "STAVE_COUNTERS",
     "Count these events and groups for each region and thread, as in ipc,page-faults.\n`stave "
     "counters` lists those that work here."},
    {"source", 0, OPTION_LIST, offsetof(struct run_settings, sources), "PLUGIN[:ARGUMENTS]",
     "STAVE_SOURCE", "Record the metrics of this plug-in, which is loaded into each process."},
    {"consumer", 0, OPTION_LIST, offsetof(struct run_settings, consumers), "PLUGIN[:ARGUMENTS]",
     "STAVE_CONSUMER",
     "Trace, and give the events to this plug-in when the job has ended; see `stave feed`."},
    {"param", 0, OPTION_LIST, offsetof(struct run_settings, parameters), "NAME=VALUE",
     "STAVE_PARAM",
     "Keep a number with the run, such as the problem's size, for `stave model`. Repeat "
     "the\noption for several. The rank count is always there, as p."},
    /* STAVE_RANK chooses what the other commands show. */
    {"rank", 'r', OPTION_TEXT, offsetof(struct run_settings, ranks), "LIST", "STAVE_MEASURE_RANK",
     "Measure only these ranks, as in 0,2-5. The others run as they would without Stave."},
    /* In the order of enum store_staging. */
    {"staging", 0, OPTION_CHOICE, offsetof(struct run_settings, staging), "auto|on|off",
     "STAVE_STAGING",
     "Record in each node's memory, and copy that to the run's directory every few\nseconds. "
     "`auto` does so on a network file system."},
    {"quiet", 'q', OPTION_FLAG, offsetof(struct run_settings, quiet), NULL, "STAVE_QUIET",
     "Print no summary."},
    /* In the order of enum store_clock. */
    {"clock", 0, OPTION_CHOICE, offsetof(struct run_settings, clock), "auto|counter|monotonic",
     "STAVE_CLOCK",
     "The clock. `auto` takes the cycle counter where it is steady, else the slower\nmonotonic "
     "clock."},
    {0},
};

static struct error *choose_ranks(struct rank_set *ranks, struct launcher_seat seat)
{
    unsetenv(STORE_ENV_RANKS);
    if (!settings.ranks)
        return NULL;
    TRY(error_wrap(rank_set_parse(ranks, settings.ranks), "--rank"));
    if (seat.size && ranks->spans.items[0].first >= seat.size)
        return error_new("--rank %s: the job's last rank is %d", settings.ranks, seat.size - 1);
    AUTO_BUFFER list = {0};
    ARRAY_EACH (span, ranks->spans)
        buffer_add(&list, "%s%d-%d", list.length ? "," : "", span->first, span->last);
    setenv(STORE_ENV_RANKS, buffer_text(&list), 1);
    return NULL;
}

static struct error *become_command(char **words)
{
    execvp(words[0], words);
    return error_new("cannot run %s: %s", words[0], strerror(errno));
}

static struct error *execute(char **words, int *status)
{
    if (!words[0])
        return error_new("run needs a command to measure, as in: stave run mpirun -n 4 ./app");
    TRY(program_check(words));
    const char *outer = getenv(STORE_ENV_DIRECTORY);
    AUTO_FREE char *wanted = settings.output ? realpath(settings.output, NULL) : NULL;
    /* As in `stave run mpirun stave run ./app`: the outer run measures the command already. */
    if (outer && (!settings.output || (wanted && !strcmp(wanted, outer))))
        return become_command(words);
    AUTO_RANK_SET ranks = {0};
    struct launcher_seat seat = launcher_seat(environ);
    TRY(choose_ranks(&ranks, seat));
    if (settings.ranks && seat.rank >= 0 && !rank_set_has(&ranks, seat.rank))
        return become_command(words);
    AUTO_MEASUREMENT measurement;
    TRY(measurement_prepare(&measurement, &settings));
    CLEANUP(run_directory_free) struct run_directory directory = {0};
    TRY(run_directory_open(&directory, settings.output, program_subject(words)));
    if (settings.ranks)
        run_directory_expect(&directory, &ranks, settings.ranks);
    int wait_status = 0;
    TRY(measurement_run(&measurement, words, &directory, &wait_status));
    if (run_directory_leave(&directory, wait_status != 0)) {
        conclude_run(&directory, settings.quiet);
        consumers_feed(&settings.consumers, directory.path);
    }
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
