/* stave analyze */
#include "views/analysis.h"

#include "analysis/results.h"
#include "base/progress.h"
#include "cli/command.h"
#include "cli/interval.h"
#include "cli/opening.h"
#include "cli/output.h"
#include "cli/page.h"
#include "cli/what_if.h"
#include "formats/format.h"
#include "model/measure.h"
#include "model/slice_cut.h"

#include <math.h>
#include <string.h>

enum { BRIEF_TOP = 4, DEFAULT_TOP = 30, UNSET = -1 };

static struct settings {
    int format, rules;
    const char *output, *ranks, *views, *region, *from, *until, *cube, *mpi_library;
    long top;
    bool with_startup, no_source, salvage, keep_clocks;
    struct what_if_options what_if;
} settings = {.format = FORMAT_UNSET, .top = UNSET};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec options[] = {
    {"format", 'f', OPTION_CHOICE, AT(format), OUTPUT_FORMATS, "STAVE_FORMAT",
     "CSV holds one view, by default `findings`. JSON holds all but lateness, steps and\nmetrics, "
     "which --view adds."},
    {"output", 'o', OPTION_TEXT, AT(output), "FILE", "STAVE_ANALYZE_OUTPUT",
     "Write to this file. Without --format, the ending .json, .csv or .html decides."},
    {"cube", 0, OPTION_TEXT, AT(cube), "FILE", "STAVE_ANALYZE_CUBE",
     "Also write the results for CubeGUI, under Scalasca's names. So does -o NAME.cubex."},
    {"view", 'v', OPTION_TEXT, AT(views), "LIST", "STAVE_ANALYZE_VIEW",
     "Show only these, parted by commas: findings, efficiency, whatif, causes, waits,\ncritical, "
     "matrix, lateness, steps, metrics."},
    {"top", 'n', OPTION_NUMBER, AT(top), "N", "STAVE_TOP",
     "Rows in each table; 0 for all. The default is 4 in text, 30 with --view, and all in CSV."},
    {"rank", 'r', OPTION_TEXT, AT(ranks), "LIST", "STAVE_RANK",
     "Judge and list only these ranks, as in 0,2-5."},
    {"region", 0, OPTION_TEXT, AT(region), "NAME", "STAVE_REGION",
     "Judge only the time in this function, region or phase, and in what it calls."},
    {"from", 0, OPTION_TEXT, AT(from), "TIME", "STAVE_FROM",
     "Judge from this time on, as in 1.5s or 200ms from the run's start."},
    {"until", 0, OPTION_TEXT, AT(until), "TIME", "STAVE_UNTIL", "Judge up to this time."},
    {"rules", 0, OPTION_CHOICE, AT(rules), "auto|full|scalasca", "STAVE_RULES",
     "Which waits have causes. The default is full for Stave's runs, and Scalasca's for OTF2."},
    {"with-startup", 0, OPTION_FLAG, AT(with_startup), NULL, "STAVE_WITH_STARTUP",
     "Judge MPI_Init and MPI_Finalize too, and the time before and after them."},
    {"ideal-network", 0, OPTION_FLAG, AT(what_if.ideal_network), NULL, "STAVE_IDEAL_NETWORK",
     "Predict the time with no latency and unlimited bandwidth. This option and the next\nfive "
     "need a trace, and combine into one prediction."},
    {"latency", 0, OPTION_TEXT, AT(what_if.latency), "TIME", "STAVE_LATENCY",
     "Predict the time on a network with this latency, as in 2us."},
    {"bandwidth", 0, OPTION_TEXT, AT(what_if.bandwidth), "RATE", "STAVE_BANDWIDTH",
     "Predict the time on a network with this bandwidth, as in 12.5GB/s or 100Gbit/s."},
    {"faster", 0, OPTION_LIST, AT(what_if.faster), "NAME=FACTOR", "STAVE_FASTER",
     "Predict the time if this region, or `all` computing, were so many times as fast."},
    {"balance", 0, OPTION_LIST, AT(what_if.balance), "NAME", "STAVE_BALANCE",
     "Predict the time if this region, or `all` computing, were even across the ranks."},
    {"balance-threads", 0, OPTION_LIST, AT(what_if.balance_threads), "NAME",
     "STAVE_BALANCE_THREADS", "The same across the threads of each process."},
    {"mpi-library", 0, OPTION_TEXT, AT(mpi_library), "FILE|off", "STAVE_MPI_LIBRARY",
     "Under a launcher, the MPI library through which the analysers talk. The default is\nthe "
     "launcher's own."},
    {"no-source", 0, OPTION_FLAG, AT(no_source), NULL, "STAVE_NO_SOURCE",
     "Leave the text of source files out of the HTML page."},
    {"keep-clocks", 0, OPTION_FLAG, AT(keep_clocks), NULL, "STAVE_KEEP_CLOCKS",
     "Leave a trace's times as each node's clock gave them."},
    {"salvage", 0, OPTION_FLAG, AT(salvage), NULL, "STAVE_SALVAGE",
     "Read what is whole in a truncated or damaged run."},
    {0},
};

/* What the options ask for, once they are checked. */
struct request {
    unsigned views; /* 0: the usual ones */
    struct rank_set ranks;
    struct interval interval;
    struct scenario scenario;
    struct question question;
};

static void request_free(struct request *request)
{
    rank_set_free(&request->ranks);
}

static bool shows(const struct request *request, enum analysis_view view)
{
    return request->views & 1U << view;
}

static struct error *read_options(struct request *request)
{
    settings.format = output_format_of(settings.format, settings.output);
    TRY(views_parse(ANALYSIS_VIEWS, settings.views, &request->views));
    if (settings.format == FORMAT_CSV && request->views & (request->views - 1))
        return error_new("CSV holds one table; choose one with --view");
    if (shows(request, SHOW_WHAT_IF) && !what_if_is_asked(&settings.what_if))
        return error_new("what if what? Add --faster, --balance, --latency or --ideal-network");
    if (settings.format == FORMAT_CSV && !request->views)
        request->views = 1U << (what_if_is_asked(&settings.what_if) ? SHOW_WHAT_IF : SHOW_FINDINGS);
    const char *ending = settings.output ? strrchr(settings.output, '.') : NULL;
    if (ending && !strcasecmp(ending, ".cubex") && !settings.cube) {
        settings.cube = settings.output;
        settings.output = NULL;
    }
    if (settings.cube && settings.format == FORMAT_HTML)
        return error_new("write the page and the Cube file with a command each");
    if (settings.cube && !strcmp(settings.cube, "-"))
        return error_new("--cube needs a file's name");
    if (settings.ranks)
        TRY(error_wrap(rank_set_parse(&request->ranks, settings.ranks), "--rank"));
    return interval_parse(&request->interval, settings.from, settings.until);
}

static struct error *check_interval(const struct request *request, const struct run *run)
{
    if (run->trace || !run_can_cut_slices(run) || request->question.region)
        TRY(interval_check(&request->interval, run));
    double mpi_start_s = NAN, end_s = 0;
    ARRAY_EACH (process, run->processes) {
        mpi_start_s = fmin(mpi_start_s, process->uses_mpi ? process->mpi_start_s : NAN);
        end_s = fmax(end_s, process->end_s);
    }
    if (time_seconds(request->interval.from) >= end_s)
        return error_new("--from %s is after the run's end, at %s", settings.from,
                         as_seconds(end_s).text);
    if (!settings.with_startup && time_seconds(request->interval.until) <= mpi_start_s)
        return error_new("--until %s is before MPI_Init has ended, at %s; times count from the "
                         "run's start",
                         settings.until, as_seconds(mpi_start_s).text);
    return NULL;
}

static struct error *ask(struct request *request, struct run *run)
{
    struct question *question = &request->question;
    *question = (struct question){
        .ranks = settings.ranks ? &request->ranks : NULL,
        .has_interval = !interval_is_whole(&request->interval),
        .from = request->interval.from,
        .until = request->interval.until,
        .with_startup = settings.with_startup,
        .rules = (enum wait_rules)settings.rules,
        .what_if = what_if_is_asked(&settings.what_if) ? &request->scenario : NULL,
        .wants_lateness = shows(request, SHOW_LATENESS) || shows(request, SHOW_STEPS),
    };
    if (settings.ranks)
        TRY(run_check_ranks(run, &request->ranks, settings.ranks));
    if (settings.region)
        TRY(error_wrap(region_choose(run, settings.region, &question->region), "--region"));
    if (question->region && run->regions.items[question->region].kind == STORE_KIND_MPI)
        return error_new("--region: %s does no computing; name its caller, or see --view waits",
                         run->regions.items[question->region].name);
    TRY(what_if_parse(&settings.what_if, run, &request->scenario));
    const char *needs_trace = question->what_if               ? "a prediction"
                              : settings.cube                 ? "writing the results as Cube"
                              : request->views >> SHOW_CAUSES ? "this view"
                                                              : NULL;
    if (needs_trace && !run->trace)
        return error_new("%s needs a trace, and %s has only a profile; record one with `stave run "
                         "--trace`",
                         needs_trace, run->directory);
    return question->has_interval ? check_interval(request, run) : NULL;
}

static size_t row_limit(const struct request *request)
{
    if (settings.top != UNSET)
        return (size_t)settings.top;
    return settings.format == FORMAT_CSV ? 0 : request->views ? DEFAULT_TOP : BRIEF_TOP;
}

static void write_text(const struct analysis *analysis, const struct request *request,
                       const struct table *steps, FILE *out)
{
    struct screen screen = screen_on(out);
    say_analysis_heading(analysis, &screen);
    bool has_details =
        (analysis->profile.thread_count > 1 || devices_have_work(&analysis->devices)) &&
        !analysis_is_too_short(analysis);
    for (enum analysis_view view = 0; view < SHOW_COUNT; view++) {
        bool shown = view == SHOW_WHAT_IF ? analysis->question.what_if != NULL
                     : request->views
                         ? shows(request, view)
                         : view == SHOW_FINDINGS || (view <= SHOW_CRITICAL_PATH && has_details);
        AUTO_TABLE table = {.row_limit = row_limit(request)};
        if (shown && view >= SHOW_CAUSES && view != SHOW_STEPS)
            analysis_table(analysis, view, true, &table);
        if (!shown || (view >= SHOW_CAUSES && !request->views && !table.cells.count))
            continue;
        table.remark = table.cells.count ? table.remark : "none";
        fputc('\n', out);
        if (view == SHOW_FINDINGS)
            say_findings(analysis, &screen);
        else if (view == SHOW_EFFICIENCY)
            say_efficiency(analysis, &screen);
        else if (view == SHOW_WHAT_IF)
            say_what_if(analysis, &screen);
        else
            table_write_text(view == SHOW_STEPS ? steps : &table, &screen);
    }
    if (!request->views) {
        fputc('\n', out);
        say_analysis_ending(analysis, &screen);
    }
}

/* `out` is null on all but the first analyser. */
static struct error *analyse(struct request *request, struct run *run,
                             const struct transport *transport, FILE *out)
{
    AUTO_TABLE table = {.row_limit = row_limit(request),
                        .stream = settings.format == FORMAT_CSV ? out : NULL};
    json writer = out && settings.format == FORMAT_JSON ? json_start(out) : NULL;
    struct step_sink sink = {run,
                             request->question.ranks,
                             request->interval.from,
                             request->interval.until,
                             writer ? NULL : &table,
                             writer};
    bool has_steps = shows(request, SHOW_STEPS);
    if (writer)
        json_object(writer, NULL);
    if (has_steps) {
        request->question.on_step = steps_add;
        request->question.context = &sink;
        steps_start(&sink);
    }
    AUTO_ANALYSIS analysis;
    struct error *error = analysis_make(&analysis, run, transport, &request->question);
    if (has_steps)
        steps_end(&sink);
    progress_end();
    if (!error && writer) {
        analysis_json(&analysis, request->views, writer);
        json_end_object(writer);
    } else if (!error && table.stream) {
        if (!has_steps)
            analysis_table(&analysis, (enum analysis_view)__builtin_ctz(request->views), false,
                           &table);
        table_write_csv(&table, out);
    } else if (!error && out) {
        write_text(&analysis, request, &table, out);
    }
    if (writer)
        json_finish(writer);
    if (error || !out || !settings.cube)
        return error;
    results_add_to_run(&analysis.diagnosis, run);
    return run_write(run, format_named("cube"), settings.cube, true);
}

static struct error *take_part(char **words, const struct transport *transport)
{
    if (words[0] && words[1])
        return error_new("analyze takes one run, but '%s' follows '%s'", words[1], words[0]);
    CLEANUP(request_free) struct request request = {0};
    TRY(read_options(&request));
    AUTO_RUN *run = NULL;
    struct read_options reading = {true,
                                   settings.salvage,
                                   settings.keep_clocks,
                                   .for_analysis = true,
                                   .only_reported = !settings.from && !settings.until,
                                   .counted = settings.ranks ? &request.ranks : NULL};
    struct transport analysers;
    TRY(open_together(words[0], reading, transport, &run, &analysers));
    if (!run)
        return NULL;
    if (run_measure(run) != MEASURE_TIME && settings.format != FORMAT_HTML)
        return error_new("%s measures %s, and the analysis needs times; `stave report` shows it",
                         run->directory, run->metrics.items[run_measure(run)].name);
    TRY(ask(&request, run));
    if (settings.format == FORMAT_HTML)
        return page_to_file(settings.output, run, &analysers, &request.question,
                            settings.no_source);
    FILE *out = NULL;
    if (!transport->index)
        TRY(output_open(settings.output, &out));
    TRY(analyse(&request, run, &analysers, out));
    return out ? output_close(settings.output, out) : NULL;
}

static struct error *execute(char **words, int *status)
{
    (void)status;
    struct transport transport;
    TRY(transport_open(&transport, settings.mpi_library));
    return transport_close(&transport, take_part(words, &transport));
}

const struct command analyze_command = {
    .name = "analyze",
    .arguments = "[OPTIONS] [RUN]",
    .summary = "Say why a run is slow, and what a fix would gain",
    .description =
        "RUN is a run, or another tool's trace or profile; the default is the latest run here. A "
        "trace\n(`stave run --trace`) tells far more than a profile. Under a launcher, the "
        "processes share the work.\n\n"
        "Examples:\n"
        "  stave analyze\n"
        "  stave analyze stave-lmp-001 --region solve --format json\n"
        "  stave analyze --faster assemble=2 --latency 2us --bandwidth 100Gbit/s\n"
        "  mpirun -n 8 stave analyze big-run --cube results.cubex",
    .options = options,
    .settings = &settings,
    .execute = execute,
};
