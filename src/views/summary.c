/* The first screen: how the run ended, the cause before the symptom, and what is not known. */
#include "views/report.h"

#include "base/buffer.h"
#include "model/names.h"
#include "views/describe.h"
#include "views/outcome.h"
#include "views/threads.h"

#include <math.h>
#include <string.h>

enum {
    MOST_BARS = 8,

    MOST_PERIODS = 4,
    TOP_REGIONS = 5,
    BAR = 25
};
#define NOTABLE_OFF_CPU 0.10
#define DOMINANT_OFF_CPU 0.33

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void say_heading(const struct report *report, const struct screen *screen)
{
    const struct profile *profile = report->profile;
    const struct run *run = profile->run;
    const struct process *first = NULL;
    bool has_ranks = false;
    ARRAY_EACH (process, run->processes) {
        first = !first || (process->uses_mpi && !first->uses_mpi) ? process : first;
        has_ranks |= process->uses_mpi || process->world_size > 1;
    }
    const char *command = first ? first->command : run->command;
    const char *last_slash = *command == '\'' ? NULL : memrchr(command, '/', strcspn(command, " "));
    AUTO_FREE char *title = screen_fit(last_slash ? last_slash + 1 : command, 60);
    AUTO_BUFFER text = {0};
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
    buffer_add(&text, ", %s", run->complete ? "complete" : "incomplete");
    if (run->exit_status > 0)
        buffer_add(&text, ", exit status %d", run->exit_status);
    buffer_add(&text, ", %s", as_seconds(run->wall_s).text);
    if (report->balance->ranks.count)
        buffer_add(&text, " (%s of start-up left out)",
                   as_seconds(report->balance->left_out_s).text);
    double overhead = overhead_share(profile);
    if (overhead < 0.001)
        buffer_add(&text, ", overhead under 0.1 %%");
    else
        buffer_add(&text, ", overhead about %.*f %%", overhead < 0.1, 100 * overhead);
    screen_say(screen, STYLE_PLAIN, "", "%s: %s", title, text.text);
}

/* Neighbours in the sorted ranks that compute about equally long. */
struct rank_group {
    char *label;
    size_t size;
    double computing_s, mpi_s; /* means */
};
typedef ARRAY(struct rank_group) rank_groups;

static rank_groups group_ranks(const struct balance *balance)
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
            rank_set_add(&members, ranks[end].rank, ranks[end].rank);
            group.computing_s += ranks[end].computing_s;
            group.mpi_s += ranks[end].mpi_s;
        } while (++end < count && count > MOST_BARS &&
                 ranks[first].computing_s - ranks[end].computing_s <= tolerance_s);
        size_t size = end - first;
        ARRAY_PUSH(groups, (struct rank_group){rank_set_text(&members, RANK_LIST_WIDTH), size,
                                               group.computing_s / (double)size,
                                               group.mpi_s / (double)size});
    }
    return groups;
}

static void say_verdict(const struct balance *balance, const rank_groups *groups,
                        const struct screen *screen)
{
    const struct rank_group *busiest = &groups->items[0],
                            *idlest = &groups->items[groups->count - 1];
    const char *computes = busiest->size == 1 ? "computes" : "compute";
    double ratio = busiest->computing_s / idlest->computing_s, span_s = balance->span_s;
    AUTO_BUFFER text = {0};
    switch (balance->verdict) {
    case VERDICT_IMBALANCE:
        if (ratio < 100)
            buffer_add(&text, "Load imbalance: %s %s %.*f times as long as %s.", busiest->label,
                       computes, ratio < 1.5 ? 2 : 1, ratio, idlest->label);
        else
            buffer_add(&text, "Load imbalance: %s %s, and %s hardly at all.", busiest->label,
                       computes, idlest->label);
        buffer_add(&text, " Balancing would save at most %s (%s).",
                   as_seconds(balance->saving_s).text, as_percent(balance->saving_s / span_s).text);
        break;
    case VERDICT_MOVING_IMBALANCE:
        buffer_add(&text,
                   "Load imbalance that moves between ranks over time, and so hides in the totals. "
                   "Balancing every moment would save at most %s (%s).",
                   as_seconds(balance->moving_saving_s).text,
                   as_percent(balance->moving_saving_s / span_s).text);
        break;
    case VERDICT_COMMUNICATION:
        buffer_add(&text, "Communication: even the busiest rank spends %s of its time in MPI.",
                   as_percent(1 - balance->communication).text);
        if (balance->load_balance < 0.9)
            buffer_add(&text, " The load is uneven too, with most on %s.", busiest->label);
        break;
    case VERDICT_TOO_SHORT:
        buffer_add(&text, "Too short to judge: MPI ran for only %s.", as_seconds(span_s).text);
        break;
    default:
        buffer_add(&text, "%sMPI takes %s of the time.",
                   balance->ranks.count > 1 ? "No significant load imbalance between ranks, and "
                                            : "",
                   as_percent(1 - balance->parallel).text);
    }
    screen_say(screen, STYLE_STRONG, "", "%s", text.text);
}

static void draw_bars(const struct balance *balance, const rank_groups *groups, FILE *out)
{
    int width = 0;
    ARRAY_EACH (group, *groups)
        width = MAX(width, (int)strlen(group->label));
    fprintf(out, "\n  %*s   %-*s %9s %9s\n", width, "", BAR, "computing #, in MPI .", "compute",
            "MPI");
    ARRAY_EACH (group, *groups) {
        char bar[BAR + 1] = {0};
        for (int i = 0; i < BAR; i++)
            bar[i] = i + 0.5 < BAR * group->computing_s / balance->span_s ? '#' : '.';
        fprintf(out, "  %-*s   %s %9s %9s%s\n", width, group->label, bar,
                as_seconds(group->computing_s).text, as_seconds(group->mpi_s).text,
                group->size > 1 ? "  (mean)" : "");
    }
    fputc('\n', out);
}

static void say_when(const struct balance *balance, const struct screen *screen)
{
    const struct busy_period *periods = balance->periods.items;
    size_t count = balance->periods.count;
    AUTO_BUFFER text = {0};
    if (count == 1 && periods->to_s - periods->from_s >= 0.75 * balance->span_s)
        buffer_add(&text, "throughout, always rank %d", periods->rank);
    else if (count == 1)
        buffer_add(&text, "from %s to %s after MPI started, always rank %d",
                   as_seconds(periods->from_s).text, as_seconds(periods->to_s).text, periods->rank);
    for (size_t i = 0; count > 1 && i < MIN(count, MOST_PERIODS); i++)
        buffer_add(&text, "%s rank %d until %s", i ? ", then" : "it moves: the busiest is",
                   periods[i].rank, as_seconds(periods[i].to_s).text);
    if (count > MOST_PERIODS)
        buffer_add(&text, ", and %zu more changes", count - MOST_PERIODS);
    if (count)
        screen_say(screen, STYLE_PLAIN, "  When     ", "%s", text.text);
}

static void say_symptom(const struct run *run, const struct balance *balance,
                        const struct screen *screen)
{
    const struct row *call = &balance->symptom;
    const struct rank_time *idlest = &balance->ranks.items[balance->ranks.count - 1];
    if (call->path == ROOT_PATH) {
        screen_say(screen, STYLE_PLAIN, "  Symptom  ",
                   "rank %d is done %s early, and waits in MPI_Finalize", idlest->rank,
                   as_seconds(idlest->early_s).text);
        return;
    }
    const struct site *site = &run->sites.items[call->site];
    uint32_t parent = run->paths.items[call->path].parent;
    const char *function = site->function        ? site->function
                           : parent != ROOT_PATH ? run_path_region(run, parent)->name
                                                 : NULL;
    AUTO_FREE char *caller = function ? describe_function(function, site->file, site->line) : NULL;
    screen_say(screen, STYLE_PLAIN, "  Symptom  ", "rank %d %s %s in %s%s%s", idlest->rank,
               balance->verdict == VERDICT_COMMUNICATION ? "spends" : "waits",
               as_seconds(call->exclusive_s).text, run_path_region(run, call->path)->name,
               caller ? ", under " : "", caller ? caller : "");
}

static void say_unknown(const struct profile *profile, const char *gap, const struct screen *screen)
{
    AUTO_FREE char *lacking = describe_missing_debug_information(profile);
    if (gap)
        screen_say(screen, STYLE_PLAIN, "  Unknown  ", "%s", gap);
    if (lacking)
        screen_say(screen, STYLE_PLAIN, gap ? "           " : "  Unknown  ", "%s", lacking);
}

static void say_cause(const struct run *run, const struct balance *balance,
                      const struct screen *screen)
{
    const struct cause *cause = &balance->cause;
    const struct region *region = run_path_region(run, cause->path);
    uint32_t parent = run->paths.items[cause->path].parent;
    AUTO_FREE char *name = describe_function(
        region->name, region->flags & STORE_REGION_PLACED ? NULL : region->file, region->line);
    AUTO_FREE char *caller = name_shortened(run_path_region(run, parent)->name);
    AUTO_BUFFER text = {0};
    buffer_add(&text, "%s%s%s: %s on rank %d, %s on rank %d", name, parent ? ", under " : "",
               parent ? caller : "", as_seconds(cause->busy_s).text, balance->busy_rank,
               as_seconds(cause->idle_s).text, balance->idle_rank);
    if (balance->cause_period)
        buffer_add(&text, ", between %s and %s", as_seconds(balance->cause_period->from_s).text,
                   as_seconds(balance->cause_period->to_s).text);
    screen_say(screen, STYLE_PLAIN, "  Cause    ", "%s", text.text);
}

static void say_details(const struct profile *profile, const struct balance *balance,
                        const struct screen *screen)
{
    const char *gap = NULL;
    if (balance->cause.path)
        say_cause(profile->run, balance, screen);
    else if (balance->verdict == VERDICT_COMMUNICATION)
        gap = "how much of that is transfer, and how much is waiting for other ranks";
    else if (!profile->sampling.method)
        gap = "which function holds the extra work (sample, or build with `stave cc`, to see)";
    else
        gap = "which function holds the extra work: none stands out on the CPU";
    say_symptom(profile->run, balance, screen);
    if (balance->verdict != VERDICT_COMMUNICATION)
        say_when(balance, screen);
    say_unknown(profile, gap, screen);
}

static void say_top_regions(const struct profile *profile, const struct screen *screen)
{
    size_t count, shown = 0;
    AUTO_FREE uint32_t *order = profile_regions_by_time(profile, &count);
    for (size_t i = 0; i < count && shown < TOP_REGIONS; i++) {
        const struct region *region = &profile->run->regions.items[order[i]];
        const struct totals *totals = &profile->regions[order[i]];
        double share = totals->exclusive_s / profile->paths[ROOT_PATH].inclusive_s;
        if (region->flags & (STORE_REGION_SETUP | STORE_REGION_IDLE) || (shown && share < 0.01))
            continue;
        if (!shown++)
            screen_say(screen, STYLE_STRONG, "", "Most time is spent in:");
        AUTO_FREE char *name = describe_function(
            region->name, region->flags & STORE_REGION_PLACED ? NULL : region->file, region->line);
        AUTO_FREE char *fitted = screen_fit(name, 52);
        fprintf(screen->out, "  %5s %9s  %s", as_percent(share).text,
                as_seconds(totals->exclusive_s).text, fitted);
        if (totals->counted)
            fprintf(screen->out, ", %s%s visit%s",
                    region->flags & STORE_REGION_RETIRED ? "over " : "",
                    as_count((double)totals->visits).text, plural(totals->visits));
        fputc('\n', screen->out);
    }
    if (!shown)
        screen_say(screen, STYLE_PLAIN, "",
                   profile->sampling.method ? "The program ran too briefly for a sample."
                                            : "No MPI calls and no probes were seen. Sample, or "
                                              "build with `stave cc`, to see functions.");
    say_unknown(profile, NULL, screen);
    fputc('\n', screen->out);
}

static void say_sampling(const struct sampling *sampling, const struct screen *screen)
{
    if (sampling->method == STORE_SAMPLED_BY_TIMER)
        screen_say(screen, STYLE_PLAIN, "",
                   "perf_event is not allowed here, so timers took the samples, at %.0f Hz (asked: "
                   "%u Hz).",
                   sampling->achieved_hz, sampling->asked_hz);
}

static void say_balance(const struct report *report, const struct screen *screen)
{
    const struct balance *balance = report->balance;
    bool mostly_off_cpu =
        balance->off_cpu_share >= DOMINANT_OFF_CPU && balance->verdict != VERDICT_TOO_SHORT;
    if (mostly_off_cpu)
        screen_say(screen, STYLE_STRONG, "",
                   "The ranks were off the CPU for %s of the time: asleep, doing I/O, or sharing "
                   "cores. That time is part of all figures below.",
                   as_percent(balance->off_cpu_share).text);
    rank_groups groups = group_ranks(balance);
    say_verdict(balance, &groups, screen);
    if (balance->verdict != VERDICT_TOO_SHORT)
        draw_bars(balance, &groups, screen->out);
    ARRAY_EACH (group, groups)
        free(group->label);
    free(groups.items);
    if (balance->verdict == VERDICT_TOO_SHORT)
        return;
    bool has_finding = balance->verdict != VERDICT_HEALTHY,
         off_cpu = balance->off_cpu_share >= NOTABLE_OFF_CPU && !mostly_off_cpu;
    if (has_finding)
        say_details(report->profile, balance, screen);
    if (off_cpu)
        screen_say(
            screen, STYLE_PLAIN, "  Note     ",
            "the ranks were off the CPU for %s of the time: asleep, doing I/O, or sharing cores",
            as_percent(balance->off_cpu_share).text);
    if (balance->job_count > 1)
        screen_say(
            screen, STYLE_PLAIN, "  Note     ",
            "the run has %zu MPI jobs; this screen judges the longest, and the tables add up all",
            balance->job_count);
    if (has_finding || off_cpu || balance->job_count > 1)
        fputc('\n', screen->out);
    if (!has_finding && report->profile->sampling.samples)
        say_top_regions(report->profile, screen);
}

void report_summary(const struct report *report, const struct screen *screen, const char *more)
{
    const struct balance *balance = report->balance;
    say_heading(report, screen);
    say_problems(report->profile->run, screen);
    say_positions(report->profile, screen);
    fputc('\n', screen->out);
    if (balance->verdict != VERDICT_NO_MPI)
        say_balance(report, screen);
    else if (report->profile->process_count)
        say_top_regions(report->profile, screen);

    threads_summary(report, screen);
    say_sampling(&report->profile->sampling, screen);

    AUTO_BUFFER last = {0};
    if (balance->verdict > VERDICT_TOO_SHORT)
        buffer_add(&last, "Efficiency %s = load balance %s x communication %s.",
                   as_percent(balance->parallel).text, as_percent(balance->load_balance).text,
                   as_percent(balance->communication).text);
    if (more && last.length && last.length + strlen("   More: ") + strlen(more) > SCREEN_WIDTH) {
        screen_say(screen, STYLE_PLAIN, "", "%s", last.text);
        last.length = 0;
    }
    if (more)
        buffer_add(&last, "%sMore: %s", last.length ? "   " : "", more);
    if (last.length)
        screen_say(screen, STYLE_PLAIN, "", "%s", last.text);
}
