#include "analysis/analysis.h"

#include "analysis/findings/inquiry.h"
#include "base/scratch.h"
#include "model/clocks/repair.h"
#include "model/notices.h"
#include "model/slice_cut.h"
#include "model/trace/cut.h"
#include "model/trace/extent.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

/* Of the judged time, for what the trace shows to hold for all of it. */
#define LEAST_COVERAGE 0.9

static bool *paths_within(const struct run *run, const struct question *question)
{
    if (!question->region && !question->with_startup)
        return NULL;
    bool *within = allocate(run->paths.count, sizeof *within);
    within[ROOT_PATH] = !question->region;
    for (uint32_t path = 1; path < run->paths.count; path++)
        within[path] = run->paths.items[path].region == question->region ||
                       within[run->paths.items[path].parent];
    return within;
}

/* From the first rank's start of the judged job to the last one's end. */
static void find_judged_time(struct analysis *analysis)
{
    const struct run *run = analysis->profile.run;
    bool has_mpi = analysis->balance.ranks.count,
         between_calls = has_mpi && !analysis->question.with_startup;
    double from_s = INFINITY, until_s = 0;
    ARRAY_EACH (process, run->processes) {
        if (has_mpi && (!process->uses_mpi || process->job != analysis->balance.job))
            continue;
        from_s = fmin(from_s, between_calls ? process->mpi_start_s : process->start_s);
        until_s = fmax(until_s, between_calls && !isnan(process->mpi_stop_s) ? process->mpi_stop_s
                                                                             : process->end_s);
    }
    analysis->from = time_from_seconds(fmin(from_s, until_s));
    analysis->until = time_from_seconds(until_s);
}

static void judge_efficiency(struct analysis *analysis, double ideal_share)
{
    analysis->efficiency =
        efficiency_of(&analysis->profile, &analysis->balance, &analysis->threading, ideal_share);
    analysis->efficiency.devices =
        devices_efficiency(&analysis->devices, &analysis->profile, &analysis->balance);
}

static void judge_profile(struct analysis *analysis, const struct run *run)
{
    analysis->within = paths_within(run, &analysis->question);
    profile_build_within(&analysis->profile, run, analysis->question.ranks, analysis->within);
    balance_analyse(&analysis->balance, &analysis->profile);
    threading_analyse(&analysis->threading, &analysis->profile);
    devices_analyse(&analysis->devices, &analysis->profile, &analysis->diagnosis);
    judge_efficiency(analysis, NAN);
    find_judged_time(analysis);
}

/* A replay has no time for a region by itself. As in Cube's Advisor, each rank is taken to lose its
 * time in MPI that is neither waiting nor I/O. */
static double ideal_share_by_subtraction(const struct analysis *analysis)
{
    const struct run *run = analysis->profile.run;
    AUTO_FREE double *transfer_s = allocate(run->locations.count, sizeof *transfer_s);
    ARRAY_EACH (cell, analysis->diagnosis.cells) {
        if (thread_state_on(&analysis->profile, cell->path) != THREAD_IN_MPI ||
            is_file_call(run_path_region(run, cell->path)))
            continue;
        if (cell->quantity == TIME_SPENT)
            transfer_s[cell->location] += cell->value;
        else if (quantities[cell->quantity].class == CLASS_WAIT)
            transfer_s[cell->location] -= cell->value;
    }
    double ideal_s = 0;
    ARRAY_EACH (time, analysis->balance.ranks)
        ideal_s = fmax(ideal_s, time->computing_s + time->mpi_s - time->early_s -
                                    fmax(transfer_s[time->thread - run->locations.items], 0));
    return analysis->balance.ranks.count ? ideal_s / analysis->balance.span_s : 1;
}

/* What the first analyser asks all to replay. */
struct plan {
    int64_t from, until;
    uint32_t job;
    size_t count;
    struct scenario scenarios[MOST_SCENARIOS];
};
enum { IDEAL_SCENARIO };

static void make_plan(struct plan *plan, const struct analysis *analysis, struct inquiry *inquiry)
{
    plan->scenarios[plan->count++].network.kind = NETWORK_IDEAL;
    if (analysis->question.what_if)
        plan->scenarios[plan->count++] = *analysis->question.what_if;
    ARRAY_EACH (candidate, inquiry->candidates) {
        candidate->can_replay &= analysis->findings_use_trace && plan->count < MOST_SCENARIOS;
        if (candidate->can_replay)
            plan->scenarios[plan->count++] = candidate->fix;
    }
}

static struct error *replay(struct matched *matched, struct plan *plan, double *seconds)
{
    struct parcel parcel = {0};
    if (!matched->transport->index)
        parcel_add(&parcel, plan, sizeof *plan);
    transport_share(matched->transport, &parcel);
    memcpy(plan, parcel.bytes, sizeof *plan);
    free(parcel.bytes);
    return plan->until > plan->from ? predict(matched, plan->job, plan->from, plan->until,
                                              plan->scenarios, plan->count, seconds)
                                    : NULL;
}

static void take_predictions(struct analysis *analysis, struct inquiry *inquiry,
                             const double *seconds, bool covers)
{
    double span_s = analysis->efficiency.span_s, replayed_s = analysis->replayed_s;
    size_t next = IDEAL_SCENARIO + 1;
    if (analysis->question.what_if)
        analysis->what_if_s = seconds[next++];
    ARRAY_EACH (candidate, inquiry->candidates)
        if (candidate->can_replay)
            candidate_weigh(candidate, fmin(fmax(replayed_s - seconds[next++], 0), span_s));
    if (covers)
        judge_efficiency(analysis, analysis->question.region
                                       ? ideal_share_by_subtraction(analysis)
                                       : 1 - (replayed_s - seconds[IDEAL_SCENARIO]) / span_s);
}

static struct error *weigh_by_replay(struct analysis *analysis, struct matched *matched,
                                     const struct trace_extent *extent)
{
    struct plan plan = {analysis->from, analysis->until, analysis->balance.job};
    double seconds[MOST_SCENARIOS] = {0};
    if (matched->transport->index)
        return replay(matched, &plan, seconds);
    if (!trace_is_whole(extent)) {
        plan.from = MAX(plan.from, extent->whole_from);
        plan.until = MAX(MIN(plan.until, extent->whole_until), plan.from);
    }
    analysis->replayed_s = time_seconds(plan.until - plan.from);
    bool covers =
        analysis->replayed_s >= LEAST_COVERAGE * time_seconds(analysis->until - analysis->from);
    analysis->findings_use_trace = covers && !analysis->question.ranks;
    struct inquiry inquiry;
    inquiry_start(&inquiry, analysis);
    make_plan(&plan, analysis, &inquiry);
    struct error *error = replay(matched, &plan, seconds);
    take_predictions(analysis, &inquiry, seconds, covers);
    inquiry_conclude(&inquiry, &analysis->findings);
    return error;
}

/* Events do not tell when a thread was off the CPU, but its slices do. */
static struct error *cut_to_interval(struct run *run, int64_t from, int64_t until)
{
    AUTO_FREE struct slice_sum *parts = allocate(run->locations.count, sizeof *parts);
    size_t count = run->locations.count;
    for (size_t i = 0; i < count; i++)
        parts[i] =
            slices_between(&run->locations.items[i], time_seconds(from), time_seconds(until));
    TRY(run_cut_time(run, from, until, false));
    for (size_t i = 0; i < count && count == run->locations.count; i++) {
        run->locations.items[i].off_cpu_s = parts[i].off_cpu_s;
        run->locations.items[i].queued_s = parts[i].queued_s;
    }
    return NULL;
}

static struct error *analyse_trace(struct analysis *analysis, struct run *run,
                                   const struct transport *transport)
{
    const struct question *question = &analysis->question;
    AUTO_MATCHED *matched = clocks_repair(run, transport);
    struct trace_extent extent = trace_extent(run);
    struct diagnosis_options options = {
        .region = question->region ? run->regions.items[question->region].name : NULL,
        .rules = question->rules,
        .on_wait = question->on_wait,
        .on_segment = question->on_segment,
        .context = question->context};
    int64_t from = TIME_ALWAYS, until = TIME_NEVER;
    if (question->has_interval) {
        options.from = from = MAX(question->from, extent.whole_from);
        options.until = until = MAX(MIN(question->until, extent.whole_until + 1), from + 1);
        matched_free(&matched);
    }
    if (!matched)
        matched = match_trace(run, transport, from, until);
    if (question->on_matched)
        question->on_matched(question->context, matched);
    diagnose(matched, &options, &analysis->diagnosis);
    if (question->wants_lateness)
        TRY(lateness_find(matched, question->on_step, question->context, &analysis->lateness));
    if (analysis->lateness.cut_phases)
        run_problem(run, "cut_phases", -1,
                    "a logical phase was too long to hold, and got its steps in parts");
    if (question->has_interval)
        TRY(cut_to_interval(run, from, until));
    if (!transport->index)
        judge_profile(analysis, run);
    return weigh_by_replay(analysis, matched, &extent);
}

struct error *analysis_make(struct analysis *analysis, struct run *run,
                            const struct transport *transport, const struct question *question)
{
    *analysis = (struct analysis){*question, .has_trace = run->trace && !question->ignores_trace,
                                  .replayed_s = NAN, .what_if_s = NAN};
    if (analysis->has_trace)
        return analyse_trace(analysis, run, transport);
    if (transport->index)
        return NULL;
    if (question->has_interval)
        run_cut_slices(run, time_seconds(question->from), time_seconds(question->until));
    judge_profile(analysis, run);
    struct inquiry inquiry;
    inquiry_start(&inquiry, analysis);
    inquiry_conclude(&inquiry, &analysis->findings);
    return NULL;
}

/* A replay that runs out of scratch space ends the command, and would take with it the exit status
 * of a measured program. */
static bool has_scratch_room(uint64_t events)
{
    enum { BYTES_AN_EVENT = 100 };
    struct scratch scratch = {0};
    struct statvfs disk;
    struct rlimit limit;
    struct error *error = scratch_open(&scratch);
    bool fits = !error && !fstatvfs(scratch.fd, &disk) && !getrlimit(RLIMIT_FSIZE, &limit) &&
                MIN(disk.f_bavail * disk.f_frsize, limit.rlim_cur) > BYTES_AN_EVENT * events;
    error_free(error);
    scratch_close(&scratch);
    return fits;
}

static uint64_t work_in_events(const struct run *run)
{
    enum { EVENTS_A_LOCATION = 500 };
    return run->events + EVENTS_A_LOCATION * run->locations.count;
}

bool glance_has_time_for_trace(const struct run *run)
{
    enum { SECOND_OF_EVENTS = 5000000 };
    return work_in_events(run) <= SECOND_OF_EVENTS && run->locations.count >= 2;
}

void analysis_at_a_glance(struct analysis *analysis, struct run *run, const struct rank_set *ranks,
                          bool wants_trace)
{
    static const struct transport alone = {.count = 1};
    struct question question = {ranks};
    question.ignores_trace = !wants_trace || ranks || !glance_has_time_for_trace(run) ||
                             (run->trace && !has_scratch_room(work_in_events(run)));
    struct error *error = analysis_make(analysis, run, &alone, &question);
    if (!error)
        return;
    error_free(error);
    analysis_free(analysis);
    question.ignores_trace = true;
    error_free(analysis_make(analysis, run, &alone, &question));
}

void analysis_free(struct analysis *analysis)
{
    findings_free(&analysis->findings);
    lateness_free(&analysis->lateness);
    diagnosis_free(&analysis->diagnosis);
    devices_free(&analysis->devices);
    threading_free(&analysis->threading);
    balance_free(&analysis->balance);
    profile_free(&analysis->profile);
    free(analysis->within);
}

bool analysis_has_gaps(const struct analysis *analysis)
{
    const struct match_counts *counts = &analysis->diagnosis.counts;
    ARRAY_EACH (problem, analysis->profile.run->problems)
        if (!strcmp(problem->kind, "unsupported_mpi"))
            return true;
    return run_lacks_ranks(analysis->profile.run) || !analysis->profile.run->complete ||
           counts->unmatched_sends || counts->unmatched_receives ||
           counts->incomplete_collectives || counts->missing_ranks;
}
