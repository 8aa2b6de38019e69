/* stave report */
#include "views/report.h"
#include "analysis/check.h"
#include "model/measure.h"
#include "views/measured.h"

#include "cli/command.h"
#include "cli/opening.h"
#include "cli/output.h"
#include "cli/page.h"
#include "cli/together.h"
#include "model/neighbours.h"

#include <string.h>

enum { DEFAULT_TOP = 30, UNSET = -1 };

static struct settings {
    int format;
    const char *output, *ranks, *views, *function, *metric, *mpi_library;
    long top;
    bool no_source, keep_clocks, salvage, together;
} settings = {.format = FORMAT_UNSET, .top = UNSET};

static const struct option_spec options[] = {
    {"format", 'f', OPTION_CHOICE, offsetof(struct settings, format), OUTPUT_FORMATS,
     "STAVE_FORMAT", "HTML and JSON hold everything. CSV holds one view, by default `flat`."},
    {"output", 'o', OPTION_TEXT, offsetof(struct settings, output), "FILE", "STAVE_REPORT_OUTPUT",
     "Write to this file. Without --format, the ending .json, .csv or .html decides."},
    {"rank", 'r', OPTION_TEXT, offsetof(struct settings, ranks), "LIST", "STAVE_RANK",
     "Count only these ranks, as in 0,2-5."},
    {"view", 'v', OPTION_TEXT, offsetof(struct settings, views), "LIST", "STAVE_VIEW",
     "Show only these, parted by commas: summary, phases, flat, tree, callers, callees,\n"
     "lines, offcpu, mpi, sites, sizes, partners, devices, kernels, transfers, files, io,\n"
     "iosizes, memory, peak, allocations, unfreed, values, counters, threadcounters,\n"
     "ranks, threads, stacks, run."},
    {"function", 0, OPTION_TEXT, offsetof(struct settings, function), "GLOB", "STAVE_FUNCTION",
     "Show the callers and the callees of the regions whose names match."},
    {"metric", 0, OPTION_TEXT, offsetof(struct settings, metric), "NAME", "STAVE_METRIC",
     "Show this metric in the place of time, such as a counter or bytes_sent."},
    {"top", 'n', OPTION_NUMBER, offsetof(struct settings, top), "N", "STAVE_TOP",
     "Rows in each table; 0 for all. The default is 30 in text, and all in CSV."},
    {"no-source", 0, OPTION_FLAG, offsetof(struct settings, no_source), NULL, "STAVE_NO_SOURCE",
     "Leave the text of source files out of the HTML page."},
    {"keep-clocks", 0, OPTION_FLAG, offsetof(struct settings, keep_clocks), NULL,
     "STAVE_KEEP_CLOCKS", "Leave a trace's times as each node's clock gave them."},
    {"salvage", 0, OPTION_FLAG, offsetof(struct settings, salvage), NULL, "STAVE_SALVAGE",
     "Read what is whole in a truncated or damaged run."},
    {"together", 0, OPTION_FLAG, offsetof(struct settings, together), NULL, "STAVE_TOGETHER",
     "Under a launcher, share the work even if a script or wrapper started this command.\n"
     "Every rank must then run it."},
    {"mpi-library", 0, OPTION_TEXT, offsetof(struct settings, mpi_library), "FILE|off",
     "STAVE_MPI_LIBRARY",
     "Under a launcher, the MPI library through which the processes talk. The default is\n"
     "the launcher's own."},
    {0},
};

/* As a mask; 0 if the user named none. */
static struct error *choose_views(unsigned *views)
{
    TRY(views_parse(REPORT_VIEWS, settings.views, views));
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
    if (view == VIEW_THREAD_COUNTERS)
        return profile->thread_count == 1;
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

static void write_report(const struct analysis *analysis, unsigned views, FILE *out)
{
    struct report report = {analysis, &analysis->profile, &analysis->balance,
                            settings.format == FORMAT_TEXT, settings.function};
    if (settings.format == FORMAT_TEXT) {
        write_text(&report, views, out);
    } else if (settings.format == FORMAT_JSON) {
        if (!measured_json(&report, out))
            report_json(&report, out);
    } else {
        AUTO_TABLE table = {.row_limit = (size_t)MAX(settings.top, 0)};
        report_table(&report, views ? (enum view)__builtin_ctz(views) : VIEW_FLAT, &table);
        table_write_csv(&table, out);
    }
}

static struct error *take_part(char **words, const struct transport *transport)
{
    if (words[0] && words[1])
        return error_new("report takes one run, but '%s' follows '%s'", words[1], words[0]);
    const char *ending = settings.output ? strrchr(settings.output, '.') : NULL;
    if (settings.format == FORMAT_UNSET && ending && !strcasecmp(ending, ".cubex"))
        return error_new("a report is no Cube file; `stave convert -o %s` writes one",
                         settings.output);
    settings.format = output_format_of(settings.format, settings.output);
    unsigned views = 0;
    TRY(choose_views(&views));
    AUTO_RANK_SET chosen = {0};
    if (settings.ranks)
        TRY(error_wrap(rank_set_parse(&chosen, settings.ranks), "--rank"));

    AUTO_RUN *run = NULL;
    struct read_options reading = {
        settings.format == FORMAT_HTML, settings.salvage,
        settings.keep_clocks,           .for_analysis = true,
        .only_reported = true,          .counted = settings.ranks ? &chosen : NULL};
    struct transport analysers;
    TRY(open_together(words[0], reading, transport, &run, &analysers));
    if (!run)
        return NULL;
    bool has_summary = settings.format == FORMAT_TEXT && (!views || views & 1U << VIEW_SUMMARY);
    if (has_summary && !settings.ranks && !settings.metric)
        TRY(reopen_for_glance(&run, settings.salvage));
    check_run(run);
    if (settings.metric)
        TRY(run_choose_measure(run, settings.metric));

    if (settings.ranks)
        TRY(run_check_ranks(run, &chosen, settings.ranks));
    if (settings.format == FORMAT_HTML)
        return page_to_file(settings.output, run, &analysers,
                            &(struct question){settings.ranks ? &chosen : NULL},
                            settings.no_source);
    AUTO_ANALYSIS analysis;
    analysis_at_a_glance(&analysis, run, settings.ranks ? &chosen : NULL, has_summary);
    AUTO_FREE bool *matches =
        settings.function ? regions_matching(&analysis.profile, settings.function) : NULL;
    if (settings.function && !matches)
        return error_new("--function '%s' matches no region; try it between asterisks, or see "
                         "`stave report --view flat --top 0`",
                         settings.function);
    FILE *out;
    TRY(output_open(settings.output, &out));
    write_report(&analysis, views, out);
    return output_close(settings.output, out);
}

static struct error *execute(char **words, int *status)
{
    (void)status;
    struct transport transport = TRANSPORT_ALONE;
    if (settings.together || launched_together())
        TRY(transport_open(&transport, settings.mpi_library));
    bool shares = transport.count > 1 && have_same_command(&transport);
    return transport_close(&transport, take_part(words, shares ? &transport : &TRANSPORT_ALONE));
}

const struct command report_command = {
    .name = "report",
    .arguments = "[OPTIONS] [RUN]",
    .summary = "Show where a run's time went",
    .description =
        "RUN is a directory that `stave run` wrote; the default is the latest one here. "
        "The run may\n"
        "have crashed, or still be going. Under a launcher, the processes share the reading.\n\n"
        "Examples:\n"
        "  stave report\n"
        "  stave report stave-lmp-001 --view tree --rank 0\n"
        "  stave report --function 'MPI_Send'\n"
        "  stave report --format html -o report.html\n"
        "  stave report --format json -o profile.json\n"
        "  mpirun -n 8 stave report big-run",
    .options = options,
    .settings = &settings,
    .execute = execute,
};
