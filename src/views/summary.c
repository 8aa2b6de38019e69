/* The first screen: how the run ended, the cause before the symptom, and what is not known. */
#include "views/report.h"

#include "analysis/cause.h"
#include "base/buffer.h"
#include "model/notices.h"
#include "model/python.h"
#include "model/roles.h"
#include "views/counters.h"
#include "views/describe.h"
#include "views/devices.h"
#include "views/finding_words.h"
#include "views/measured.h"
#include "views/outcome.h"
#include "views/resources.h"
#include "views/threads.h"
#include "views/trace.h"

#include <math.h>
#include <string.h>

enum { MOST_BARS = 8, TOP_REGIONS = 5, BAR = 25 };

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

char *describe_run(const struct profile *profile, const struct balance *balance, bool with_state)
{
    const struct run *run = profile->run;
    bool has_ranks = false;
    ARRAY_EACH (process, run->processes)
        has_ranks |= process->uses_mpi || process->world_size > 1;
    struct buffer text = {0};
    size_t ranks = rank_set_size(&profile->ranks);
    if (has_ranks)
        buffer_add(&text, "%zu %srank%s", ranks, profile->chosen ? "chosen " : "", plural(ranks));
    if (!has_ranks || profile->process_count != ranks)
        buffer_add(&text, "%s%zu process%s", has_ranks ? ", " : "", profile->process_count,
                   profile->process_count == 1 ? "" : "es");
    if (profile->thread_count > profile->process_count)
        buffer_add(&text, ", %zu threads", profile->thread_count);
    if (run->hosts.count)
        buffer_add(&text, " on %zu node%s", run->hosts.count, plural(run->hosts.count));
    if (with_state)
        buffer_add(&text, ", %s",
                   !run->complete     ? "incomplete"
                   : run->is_attached ? "attached"
                                      : "complete");
    if (run->exit_status > 0)
        buffer_add(&text, ", exit status %d", run->exit_status);
    if (run->wall_s > 0 || !run->format)
        buffer_add(&text, ", %s", as_seconds(run->wall_s).text);
    if (balance->left_out_s >= (run->is_attached ? 0.01 : 1e-6) && !profile->within)
        buffer_add(&text, " (%s of start-up left out)", as_seconds(balance->left_out_s).text);
    double overhead = overhead_share(profile);
    if (run->format)
        buffer_add(&text, ", read from %s", run->format);
    else if (overhead < 0.001)
        buffer_add(&text, ", overhead under 0.1 %%");
    else
        buffer_add(&text, ", overhead about %.*f %%", overhead < 0.1, 100 * overhead);
    return text.text;
}

void say_heading(const struct profile *profile, const struct balance *balance,
                 const struct screen *screen)
{
    AUTO_FREE char *title = screen_fit(describe_command(profile->run), 60);
    AUTO_FREE char *facts = describe_run(profile, balance, true);
    screen_say(screen, STYLE_PLAIN, "", "%s: %s", title, facts);
}

/* Neighbours in the sorted ranks that compute about equally long. */
struct rank_group {
    char *label;
    size_t size;
    double computing_s, mpi_s; /* means; a dead rank is not in MPI */
};
typedef ARRAY(struct rank_group) rank_groups;

static rank_groups group_ranks(const struct run *run, const struct balance *balance)
{
    rank_groups groups = {0};
    const struct rank_time *ranks = balance->ranks.items;
    size_t count = balance->ranks.count;
    double tolerance_s =
        fmax((ranks[0].computing_s - ranks[count - 1].computing_s) / (MOST_BARS - 2),
             0.03 * balance->span_s);
    for (size_t first = 0, end = 0; !groups.items || first < count; first = end) {
        AUTO_RANK_SET members = {0};
        struct rank_group group = {0};
        do {
            group.computing_s += ranks[end].computing_s;
            group.mpi_s += ranks[end].mpi_s;
            if (run->processes.items[ranks[end].thread->process].outcome != PROCESS_FINISHED)
                group.mpi_s -= ranks[end].early_s;
        } while (++end < count && count > MOST_BARS &&
                 ranks[first].computing_s - ranks[end].computing_s <= tolerance_s);
        ARRAY_EACH (i, balance->by_rank)
            if (*i >= first && *i < end)
                rank_set_add(&members, ranks[*i].rank, ranks[*i].rank);
        size_t size = end - first;
        ARRAY_PUSH(groups, (struct rank_group){rank_set_text(&members, RANK_LIST_WIDTH), size,
                                               group.computing_s / (double)size,
                                               group.mpi_s / (double)size});
    }
    return groups;
}

/* What the bars under it show. The evidence then names the code. */
static void say_uneven_ranks(const struct analysis *analysis, const struct finding *finding,
                             const rank_groups *groups, const struct screen *screen)
{
    const struct rank_group *busiest = &groups->items[0],
                            *idlest = &groups->items[groups->count - 1];
    double ratio = busiest->computing_s / idlest->computing_s;
    AUTO_FREE char *saving = describe_saving(analysis, finding);
    AUTO_FREE char *others =
        ratio < 100 ? format_string(" %s times as long as %s", as_ratio(ratio).text, idlest->label)
                    : format_string(", and %s hardly at all", idlest->label);
    screen_say(screen, STYLE_STRONG, "", "Load imbalance: %s compute%s%s. Balancing %s",
               busiest->label, busiest->size == 1 ? "s" : "", others, saving);
}

static void say_title(const struct analysis *analysis, const struct finding *finding,
                      const struct screen *screen)
{
    AUTO_FINDING_WORDS words = finding_words(analysis, finding);
    if (finding_is_about_cpus(finding))
        words.title.text[words.statement_length] = '\0';
    screen_say(screen, STYLE_STRONG, "", "%s: %s", words.heading, words.title.text);
    if (finding->kind == FINDING_BINDING)
        say_binding(analysis->profile.run, &analysis->threading, screen);
}

static bool lacks_cpus(const struct analysis *analysis)
{
    return analysis->findings.list.count && finding_is_about_cpus(analysis->findings.list.items);
}

static void say_no_finding(const struct analysis *analysis, const struct screen *screen)
{
    const struct balance *balance = &analysis->balance;
    const char *lead = "";
    if (balance->ranks.count > 1 && !balance->is_uneven)
        lead = "No significant load imbalance between ranks, and ";
    else if (balance->ranks.count > 1)
        lead = !analysis->profile.run->complete
                   ? "The ranks' times differ, but the run is not whole. "
               : lacks_cpus(analysis)
                   ? "The ranks' times differ, but that may be for lack of CPUs. "
                   : "The ranks' loads differ, but balancing alone would gain little. ";
    screen_say(screen, STYLE_STRONG, "", "%s%s takes %s of the time.%s", lead,
               run_words(analysis->profile.run).name, as_percent(1 - balance->parallel).text,
               describe_blind_spot(analysis));
}

static void draw_bars(const char *model, const struct balance *balance, const rank_groups *groups,
                      FILE *out)
{
    int width = 0;
    ARRAY_EACH (group, *groups)
        width = MAX(width, (int)strlen(group->label));
    AUTO_FREE char *legend =
        format_string("computing #, %s%s .", strchr(model, '/') ? "" : "in ", model);
    fprintf(out, "\n  %*s   %-*s %9s %9s\n", width, "", BAR, legend, "compute", model);
    ARRAY_EACH (group, *groups) {
        char bar[BAR + 1] = {0};
        for (int i = 0; i < BAR; i++)
            bar[i] =
                "#. "[((i + 0.5) / BAR * balance->span_s >= group->computing_s) +
                      ((i + 0.5) / BAR * balance->span_s >= group->computing_s + group->mpi_s)];
        fprintf(out, "  %-*s   %s %9s %9s%s\n", width, group->label, bar,
                as_seconds(group->computing_s).text, as_seconds(group->mpi_s).text,
                group->size > 1 ? "  (mean)" : "");
    }
    fputc('\n', out);
}

static void say_lacking_lines(const struct profile *profile, const struct screen *screen)
{
    AUTO_FREE char *lacking = describe_missing_debug_information(profile);
    if (lacking)
        screen_say(screen, STYLE_PLAIN, "  Unknown  ", "%s", lacking);
}

static char *describe_top_region(const struct profile *profile, uint32_t region)
{
    uint32_t largest = ROOT_PATH;
    ARRAY_EACH (path, profile->order)
        if (profile->run->paths.items[*path].region == region &&
            (!largest || profile->paths[*path].exclusive_s > profile->paths[largest].exclusive_s))
            largest = *path;
    return describe_code(profile->run, largest, true);
}

/* Time in a package tells a Python programmer little without the function that asked for it. Null
 * if there is no such function, or none that asked for most of it. */
static char *describe_python_caller(const struct profile *profile, const uint32_t *answerable,
                                    uint32_t region)
{
    const double most = 0.5, nearly_all = 0.95;
    const struct run *run = profile->run;
    AUTO_FREE double *seconds = allocate(run->regions.count, sizeof *seconds);
    uint32_t largest = 0;
    ARRAY_EACH (path, profile->order) {
        if (run->paths.items[*path].region != region || answerable[*path] == NOT_WORK)
            continue;
        uint32_t caller = run->paths.items[answerable[*path]].region;
        seconds[caller] += profile->paths[*path].exclusive_s;
        largest = seconds[caller] > seconds[largest] ? caller : largest;
    }
    double share = seconds[largest] / profile->regions[region].exclusive_s;
    if (largest == region || share <= most ||
        !region_is_programs_python(&run->regions.items[largest]))
        return NULL;
    AUTO_FREE char *name = describe_placed_region(&run->regions.items[largest]);
    return format_string("%sunder %s", share < nearly_all ? "mostly " : "", name);
}

/* Python's waits are in built-in functions, which are part of their callers. */
static void say_python_remarks(const struct profile *profile, const uint32_t *answerable,
                               uint32_t region, const struct screen *screen)
{
    const double most = 0.75;
    const struct totals *totals = &profile->regions[region];
    bool waits = region_is_python(&profile->run->regions.items[region]) &&
                 totals->off_cpu_s > most * totals->exclusive_s;
    AUTO_FREE char *caller = describe_python_caller(profile, answerable, region);
    if (waits || caller)
        screen_say(screen, STYLE_PLAIN, "                     ", "%s%s%s",
                   waits ? "mostly off the CPU" : "", waits && caller ? ", " : "",
                   caller ? caller : "");
}

static void say_top_regions(const struct profile *profile, const struct screen *screen)
{
    const unsigned left_out = STORE_REGION_SETUP | STORE_REGION_IDLE;
    size_t count, shown = 0;
    double total_s = profile->paths[ROOT_PATH].inclusive_s;
    for (uint32_t region = 1; region < profile->run->regions.count; region++)
        if (profile->run->regions.items[region].flags & STORE_REGION_SETUP)
            total_s -= profile->regions[region].exclusive_s;
    AUTO_FREE uint32_t *order = profile_regions_by_time(profile, &count);
    AUTO_FREE uint32_t *answerable = answerable_paths(profile->run);
    for (size_t i = 0; i < count && shown < TOP_REGIONS; i++) {
        const struct region *region = &profile->run->regions.items[order[i]];
        const struct totals *totals = &profile->regions[order[i]];
        double share = totals->exclusive_s / total_s;
        if (region->flags & left_out || region_is_on_device(region) || (shown && share < 0.01) ||
            !totals_have_time(totals))
            continue;
        if (!shown++)
            screen_say(screen, STYLE_STRONG, "", "Most time is spent in:");
        AUTO_FREE char *name = describe_top_region(profile, order[i]);
        AUTO_FREE char *fitted = screen_fit(name, 58);
        fprintf(screen->out, "  %5s %9s  %s", as_percent(share).text,
                as_seconds(totals->exclusive_s).text, fitted);
        if (totals->counted)
            fprintf(screen->out, ", %s%s visit%s",
                    region->flags & STORE_REGION_RETIRED ? "over " : "",
                    as_count((double)totals->visits).text, plural(totals->visits));
        fputc('\n', screen->out);
        say_python_remarks(profile, answerable, order[i], screen);
    }
    if (!shown)
        screen_say(screen, STYLE_PLAIN, "",
                   profile->run->format       ? "The input has no regions."
                   : profile->sampling.method ? "The program ran too briefly for a sample."
                                              : "No MPI calls and no probes were seen. Sample, or "
                                                "build with `stave cc`, to see functions.");
    say_lacking_lines(profile, screen);
    fputc('\n', screen->out);
}

void say_sampling(const struct sampling *sampling, const struct screen *screen)
{
    if (sampling->method == STORE_SAMPLED_BY_TIMER)
        screen_say(screen, STYLE_PLAIN, "",
                   "perf_event is not allowed here, so timers took the samples, at %.0f Hz (asked: "
                   "%u Hz).",
                   sampling->achieved_hz, sampling->asked_hz);
}

/* `finding` is the largest among the ranks, or null. */
static void say_balance(const struct analysis *analysis, const struct finding *finding,
                        const struct screen *screen)
{
    const struct balance *balance = &analysis->balance;
    if (balance->verdict == VERDICT_TOO_SHORT) {
        screen_say(screen, STYLE_STRONG, "", "Too short to judge: %s ran for only %s.",
                   run_words(analysis->profile.run).name, as_seconds(balance->span_s).text);
        return;
    }
    rank_groups groups = group_ranks(analysis->profile.run, balance);
    AUTO_FINDING_WORDS words =
        finding ? finding_words(analysis, finding) : (struct finding_words){0};
    if (finding && finding->is_in_totals)
        say_uneven_ranks(analysis, finding, &groups, screen);
    else if (finding)
        say_title(analysis, finding, screen);
    else
        say_no_finding(analysis, screen);
    draw_bars(run_words(analysis->profile.run).name, balance, &groups, screen->out);
    ARRAY_EACH (group, groups)
        free(group->label);
    free(groups.items);
    say_evidence(&words, "  ", screen);
    if (finding)
        say_lacking_lines(&analysis->profile, screen);
    AUTO_FREE char *sleep = describe_sleep(analysis);
    if (sleep)
        screen_say(screen, STYLE_PLAIN, "  Note     ", "%s", sleep);
    if (balance->job_count > 1)
        screen_say(
            screen, STYLE_PLAIN, "  Note     ",
            "the run has %zu MPI jobs; this screen judges the longest, and the tables add up all",
            balance->job_count);
    if (finding || sleep || balance->job_count > 1)
        fputc('\n', screen->out);
    if (analysis->findings.list.count == (size_t)lacks_cpus(analysis) &&
        (analysis->profile.sampling.samples || analysis->profile.run->format))
        say_top_regions(&analysis->profile, screen);
}

/* The top finding comes first, after any lack of CPUs. The largest among the ranks is told with
 * their bars. Returns how many findings are left untold. */
static size_t say_top_findings(const struct report *report, const struct screen *screen)
{
    const struct analysis *analysis = report->analysis;
    const struct finding *top = NULL, *of_ranks = NULL;
    size_t told = 0;
    ARRAY_EACH (finding, analysis->findings.list) {
        bool has_no_bars = finding->kind == FINDING_FILE_IO && !report->balance->ranks.count;
        if (finding_is_about_devices(finding)) {
            told += say_device_finding(analysis, finding, screen);
        } else if (finding_is_about_cpus(finding) || has_no_bars ||
                   (!top && finding_is_about_threads(finding))) {
            say_title(analysis, finding, screen);
            told++;
        } else if (!of_ranks && !finding_is_about_threads(finding)) {
            of_ranks = finding;
            told++;
        }
        top = top || finding_is_about_cpus(finding) ? top : finding;
    }
    bool threads_first = top && top != of_ranks;
    if (threads_first || (told && report->balance->verdict == VERDICT_NO_MPI))
        fputc('\n', screen->out);
    if (threads_first)
        threads_summary(report, screen);
    if (report->balance->verdict != VERDICT_NO_MPI)
        say_balance(analysis, of_ranks, screen);
    else if (report->profile->process_count)
        say_top_regions(report->profile, screen);
    if (!threads_first)
        threads_summary(report, screen);
    return analysis->findings.list.count - told;
}

static void say_pointer(const struct analysis *analysis, size_t untold, const struct screen *screen)
{
    AUTO_BUFFER text = {0};
    if (analysis->findings.list.count)
        buffer_add(&text, "gives advice");
    if (untold)
        buffer_add(&text, " and %zu more finding%s", untold, plural(untold));
    if (run_is_traced(analysis->profile.run) && !analysis->has_trace)
        buffer_add(&text, "%sreplays the trace; this screen is from the profile",
                   text.length ? ", and " : "");
    else if (analysis->has_trace)
        buffer_add(&text, "%sshows the waits and their causes", text.length ? ", and " : "");
    if (text.length)
        screen_say(screen, STYLE_PLAIN, "", "`stave analyze` %s.", text.text);
}

void report_summary(const struct report *report, const struct screen *screen, const char *more)
{
    if (measured_summary(report, screen))
        return;
    const struct balance *balance = report->balance;
    const struct efficiency *efficiency = &report->analysis->efficiency;
    say_heading(report->profile, balance, screen);
    say_problems(report->profile->run, screen);
    say_unmatched(&report->analysis->diagnosis, screen);
    say_positions(report->profile, screen);
    fputc('\n', screen->out);
    size_t untold = say_top_findings(report, screen);
    say_devices(report->analysis, screen);
    say_io(report->profile, screen);
    say_memory(report->profile, screen);
    say_counters(report->profile, screen);
    say_sampling(&report->profile->sampling, screen);
    bool has_events = run_is_traced(report->profile->run) || report->profile->run->events;
    if (has_events)
        say_trace(report->profile->run, false, screen);
    say_pointer(report->analysis, untold, screen);

    AUTO_BUFFER last = {0};
    if (balance->verdict > VERDICT_TOO_SHORT) {
        buffer_add(&last, "Efficiency%s %s = load balance %s x communication %s",
                   run_lacks_ranks(report->profile->run) ? " of the measured ranks" : "",
                   as_percent(efficiency->all.parallel).text,
                   as_percent(efficiency->all.load_balance).text,
                   as_percent(efficiency->all.communication).text);
        if (efficiency->has_threads)
            buffer_add(&last, " = %s %s x threads %s", run_words(report->profile->run).name,
                       as_percent(efficiency->mpi.parallel).text,
                       as_percent(efficiency->threads.parallel).text);
        if (!isnan(efficiency->devices.parallel))
            buffer_add(&last, " on the hosts, and %s on the devices",
                       as_percent(efficiency->devices.parallel).text);
        buffer_add(&last, ".");
    }
    if (more && last.length && last.length + strlen("   More: ") + strlen(more) > SCREEN_WIDTH) {
        screen_say(screen, STYLE_PLAIN, "", "%s", last.text);
        last.length = 0;
    }
    if (more)
        buffer_add(&last, "%sMore: %s", last.length ? "   " : "", more);
    if (last.length)
        screen_say(screen, STYLE_PLAIN, "", "%s", last.text);
    if (!has_events)
        say_trace(report->profile->run, !more, screen);
}
