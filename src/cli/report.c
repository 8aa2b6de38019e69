/* stave report */
#include "views/report.h"

#include "cli/command.h"
#include "model/load.h"
#include "model/neighbours.h"
#include "store/reader.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV };
enum { DEFAULT_TOP = 30, UNSET = -1 };

static struct settings {
    int format;
    const char *output, *ranks, *views, *function;
    long top;
    bool salvage;
} settings = {.top = UNSET};

static const struct option_spec options[] = {
    {"format", 'f', OPTION_CHOICE, offsetof(struct settings, format), "text|json|csv",
     "STAVE_FORMAT", "JSON holds everything. CSV holds one view, by default `flat`."},
    {"output", 'o', OPTION_TEXT, offsetof(struct settings, output), "FILE", "STAVE_REPORT_OUTPUT",
     "Write to this file instead of standard output."},
    {"rank", 'r', OPTION_TEXT, offsetof(struct settings, ranks), "LIST", "STAVE_RANK",
     "Count only these ranks, as in 0,2-5."},
    {"view", 'v', OPTION_TEXT, offsetof(struct settings, views), "LIST", "STAVE_VIEW",
     "Show only these, parted by commas: summary, phases, flat, tree, callers, callees,\nlines, "
     "offcpu, mpi, sites, sizes, values, ranks, threads, stacks, run."},
    {"function", 0, OPTION_TEXT, offsetof(struct settings, function), "GLOB", "STAVE_FUNCTION",
     "Show the callers and the callees of the regions whose names match."},
    {"top", 'n', OPTION_NUMBER, offsetof(struct settings, top), "N", "STAVE_TOP",
     "Rows in each table; 0 for all. The default is 30 in text, and all in CSV."},
    {"salvage", 0, OPTION_FLAG, offsetof(struct settings, salvage), NULL, "STAVE_SALVAGE",
     "Read what is whole in a truncated or damaged run."},
    {0},
};

/* As a mask; 0 if the user named none. */
static struct error *choose_views(unsigned *views)
{
    AUTO_FREE char *list = format_string("%s", settings.views ? settings.views : "");
    char *rest = NULL;
    for (const char *name = strtok_r(list, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        int view;
        TRY(error_wrap(options_choose(REPORT_VIEWS, name, &view), "--view"));
        *views |= 1U << view;
    }
    const unsigned both = 1U << VIEW_CALLERS | 1U << VIEW_CALLEES;
    if (*views & both && !settings.function)
        return error_new("callers and callees of what? Add --function NAME");
    if (settings.function && !*views)
        *views = settings.format == FORMAT_CSV ? 1U << VIEW_CALLERS : both;
    if (settings.format == FORMAT_CSV && (*views & (*views - 1) || *views == 1U << VIEW_SUMMARY))
        return error_new("CSV holds one table; choose one with --view, other than summary");
    return NULL;
}

/* Without nesting the tree repeats the flat view, and without threads theirs repeats the ranks'. */
static bool is_repetition(const struct profile *profile, enum view view)
{
    if (view == VIEW_THREADS)
        return profile->thread_count == profile->process_count;
    ARRAY_EACH (path, profile->order)
        if (profile->run->paths.items[*path].depth > 1)
            return false;
    return view == VIEW_TREE;
}

static void write_text(const struct report *report, unsigned views, FILE *out)
{
    struct screen screen = screen_on(out);
    bool started = !views || views & 1U << VIEW_SUMMARY;
    if (started)
        report_summary(report, &screen, NULL);
    for (enum view view = VIEW_SUMMARY + 1; view < VIEW_COUNT; view++) {

        if (views ? !(views & 1U << view) : is_repetition(report->profile, view))
            continue;
        AUTO_TABLE table = {.row_limit =
                                settings.top == UNSET ? DEFAULT_TOP : (size_t)settings.top};
        report_table(report, view, &table);
        if (!views && !table.cells.count)
            continue;
        fputs(started ? "\n" : "", out);
        started = true;
        table_write_text(&table, &screen);
    }
}

static void write_report(const struct profile *profile, unsigned views, FILE *out)
{
    AUTO_BALANCE balance;
    balance_analyse(&balance, profile);
    struct report report = {profile, &balance, settings.format == FORMAT_TEXT, settings.function};
    if (settings.format == FORMAT_TEXT) {
        write_text(&report, views, out);
    } else if (settings.format == FORMAT_JSON) {
        report_json(&report, out);
    } else {
        AUTO_TABLE table = {.row_limit = (size_t)MAX(settings.top, 0)};
        report_table(&report, views ? (enum view)__builtin_ctz(views) : VIEW_FLAT, &table);
        table_write_csv(&table, out);
    }
}

static struct error *open_output(FILE **out)
{
    *out = stdout;
    if (!settings.output || !strcmp(settings.output, "-"))
        return NULL;
    struct stat status;
    if (!stat(settings.output, &status) && S_ISREG(status.st_mode) &&
        store_is_run_file(settings.output))
        return error_new("%s is part of a run; give -o another file", settings.output);
    *out = fopen(settings.output, "we");
    return *out ? NULL : error_new("cannot write %s: %s", settings.output, strerror(errno));
}

static struct error *execute(char **words, int *status)
{
    (void)status;
    if (words[0] && words[1])
        return error_new("report takes one run, but '%s' follows '%s'", words[1], words[0]);
    unsigned views = 0;
    TRY(choose_views(&views));
    AUTO_RANK_SET chosen = {0};
    if (settings.ranks)
        TRY(error_wrap(rank_set_parse(&chosen, settings.ranks), "--rank"));
    AUTO_FREE char *latest = NULL;
    if (!words[0])
        TRY(run_find_latest(&latest));
    AUTO_RUN *run = NULL;
    TRY(run_load(words[0] ? words[0] : latest, settings.salvage, &run));

    AUTO_PROFILE profile;
    profile_build(&profile, run, settings.ranks ? &chosen : NULL);
    if (settings.ranks && !profile.process_count)
        return error_new("--rank %s matches no measured rank; the highest is %d", settings.ranks,
                         run->processes.count ? run->processes.items[run->processes.count - 1].rank
                                              : 0);
    AUTO_FREE bool *matches =
        settings.function ? regions_matching(&profile, settings.function) : NULL;
    if (settings.function && !matches)
        return error_new("--function '%s' matches no region; try it between asterisks, or see "
                         "`stave report --view flat --top 0`",
                         settings.function);
    FILE *out;
    TRY(open_output(&out));
    write_report(&profile, views, out);
    bool failed = ferror(out);
    if ((out == stdout ? fflush(out) : fclose(out)) || failed)
        return error_new("cannot write %s: %s", settings.output ? settings.output : "the report",
                         strerror(errno));
    return NULL;
}

const struct command report_command = {
    .name = "report",
    .arguments = "[OPTIONS] [RUN]",
    .summary = "Show where a run's time went",
    .description = "RUN is a directory that `stave run` wrote; the default is the latest one here. "
                   "The run may\n"
                   "have crashed, or still be going.\n\n"
                   "Examples:\n"
                   "  stave report\n"
                   "  stave report stave-lmp-001 --view tree --rank 0\n"
                   "  stave report --function 'MPI_Send'\n"
                   "  stave report --format json -o profile.json",
    .options = options,
    .settings = &settings,
    .execute = execute,
};
