/* Time in MPI that is not the fault of an imbalance. */
#include "analysis/findings/inquiry.h"

#include "model/rows.h"

#include <math.h>

/* Below both, a call's time is mostly latency. */
#define SMALL_BYTES 4096
#define BRIEF_CALL_S 50e-6
#define NOTABLE_IN_PROFILE 0.20

static double rank_count(const struct inquiry *inquiry)
{
    return (double)inquiry->analysis->balance.ranks.count;
}

/* Ranks that wait in turn each lose only a part of what the run loses. */
static double time_on_critical_path(const struct inquiry *inquiry, uint32_t path)
{
    double seconds = 0;
    ARRAY_EACH (cell, inquiry->diagnosis->cells)
        seconds += (cell->quantity == CRITICAL_PATH || cell->quantity == CRITICAL_WINDOW_WAITS) &&
                           cell->path == path
                       ? cell->value
                       : 0;
    return seconds;
}

static struct candidate *propose_at_waits(struct inquiry *inquiry, enum finding_kind kind,
                                          enum quantity first, enum quantity last)
{
    struct finding finding = {kind};
    finding.symptom =
        spot_of_waits(inquiry, first, last, ROOT_PATH, NULL, &finding.waiting_s, &finding.wait);
    finding.cause = spot_of_waits(inquiry, first, last, finding.symptom.path, NULL, NULL, NULL);
    /* Even the busiest rank cannot lose more than its time in MPI. */
    double most_s = (1 - inquiry->analysis->balance.communication) * inquiry->span_s;
    double own_s = fmax(finding.symptom.seconds, finding.waiting_s / rank_count(inquiry)),
           critical_s = time_on_critical_path(inquiry, finding.symptom.path);
    finding.seconds = fmin(fmax(own_s, fmin(critical_s, finding.waiting_s)), most_s);
    struct candidate *candidate = inquiry_propose(inquiry, kind, finding.seconds);
    candidate->finding = finding;
    return candidate;
}

void propose_waits(struct inquiry *inquiry)
{
    struct candidate *late =
        propose_at_waits(inquiry, FINDING_LATE_RECEIVER, WAIT_LATE_RECEIVER, WAIT_LATE_RECEIVER);
    late->can_replay = late->fix.eager_sends =
        late->finding.waiting_s >= NOTABLE_GAIN * inquiry->span_s;
    propose_at_waits(inquiry, FINDING_ONE_SIDED_WAIT, WAIT_LATE_POST, WAIT_PROGRESS_TRANSFER);
}

static double time_in_open_call(const struct inquiry *inquiry, const struct rank_time *time)
{
    const struct location *thread = time->thread;
    return inquiry->run->processes.items[thread->process].outcome != PROCESS_FINISHED &&
                   thread_state_on(&inquiry->analysis->profile, thread->open_path) == THREAD_IN_MPI
               ? fmax(thread->open_for_s, 0)
               : 0;
}

/* The end of a run that hung, or that waited for a dead rank, is no cost of communicating. */
void propose_standstill(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    const struct location *longest = NULL;
    double still_s = INFINITY;
    ARRAY_EACH (time, analysis->balance.ranks) {
        double open_s = time_in_open_call(inquiry, time);
        still_s = fmin(still_s, time->early_s + open_s);
        longest = open_s > (longest ? longest->open_for_s : 0) ? time->thread : longest;
    }
    if (!longest || analysis->question.has_interval)
        return;
    AUTO_FREE double *by_process = allocate(inquiry->run->processes.count, sizeof *by_process);
    ARRAY_EACH (time, analysis->balance.ranks)
        if (time->thread->open_path == longest->open_path && time_in_open_call(inquiry, time) > 0)
            by_process[time->thread->process] = still_s;
    struct finding *finding = &inquiry_propose(inquiry, FINDING_STANDSTILL, still_s)->finding;
    finding->cause = (struct spot){longest->open_path, longest->open_site};
    spot_take_ranks(&finding->cause, inquiry->run, by_process);
}

static enum finding_kind kind_of_call(const struct run *run, uint32_t path)
{
    if (region_makes_communicators(run_path_region(run, path)))
        return FINDING_COLLECTIVES;
    switch (region_role(run_path_region(run, path))) {
    case ROLE_BARRIER:
    case ROLE_ONE_TO_ALL:
    case ROLE_ALL_TO_ONE:
    case ROLE_ALL_TO_ALL:
    case ROLE_OTHER_COLLECTIVE:
        return FINDING_COLLECTIVES;
    default:
        return is_file_call(run_path_region(run, path)) ? FINDING_FILE_IO : FINDING_TRANSFER;
    }
}

/* Whether the messages that carry most of the count and of the time are small. Bytes are often
 * counted at another call than the one that waits for them. */
static bool are_messages_small(const struct inquiry *inquiry, const struct spot *call)
{
    const struct profile *profile = &inquiry->analysis->profile;
    if (!(call->visits > 0))
        return false;
    if (call->bytes > 0)
        return call->bytes / call->visits < SMALL_BYTES;
    double messages = 0, bytes = 0;
    for (unsigned bucket = 0; bucket < STORE_BUCKETS; bucket++) {
        messages += (double)profile->sent[bucket].messages;
        bytes += profile->sent[bucket].bytes;
    }
    return messages > 0 && bytes / messages < SMALL_BYTES;
}

static void propose_from_profile(struct inquiry *inquiry, double explained_s)
{
    const struct balance *balance = &inquiry->analysis->balance;
    double seconds = fmin(balance->verdict == VERDICT_COMMUNICATION ? balance->communicating_s
                                                                    : balance->genuine_s,
                          (1 - balance->communication) * inquiry->span_s - explained_s);
    if (!(seconds >= NOTABLE_IN_PROFILE * inquiry->span_s))
        return;
    struct spot call = spot_of_longest_call(inquiry, balance->ranks.items);
    enum finding_kind kind = kind_of_call(inquiry->run, call.path);
    bool is_brief = call.seconds < BRIEF_CALL_S * call.visits;
    if (kind == FINDING_TRANSFER)
        kind = is_brief && are_messages_small(inquiry, &call) ? FINDING_SMALL_MESSAGES
                                                              : FINDING_COMMUNICATION;
    else if (kind == FINDING_COLLECTIVES && !is_brief)
        kind = FINDING_COMMUNICATION;
    struct finding *finding = &inquiry_propose(inquiry, kind, seconds)->finding;
    finding->symptom = call;
    finding->cause = (struct spot){call.path, call.site};
    ARRAY_EACH (i, balance->by_rank)
        rank_set_add(&finding->cause.ranks, balance->ranks.items[*i].rank,
                     balance->ranks.items[*i].rank);
}

/* The ranks that make a call, with their mean time in it apart from waiting. */
static struct spot spot_of_call(const struct inquiry *inquiry, uint32_t path)
{
    const struct run *run = inquiry->run;
    AUTO_FREE double *by_process = allocate(run->processes.count, sizeof *by_process);
    ARRAY_EACH (cell, inquiry->diagnosis->cells)
        if (cell->path == path && quantities[cell->quantity].class <= CLASS_WAIT)
            by_process[run->locations.items[cell->location].process] +=
                cell->quantity == TIME_SPENT ? cell->value : -cell->value;
    struct spot spot = {path};
    spot_take_ranks(&spot, run, by_process);
    double count = (double)MAX(rank_set_size(&spot.ranks), 1), longest_s = 0;
    ARRAY_EACH (location, run->locations) {
        if (!rank_set_has(&spot.ranks, run->processes.items[location->process].rank))
            continue;
        ROWS_EACH (row, location) {
            spot.visits += row->path == path ? (double)row->visits / count : 0;
            if (row->path == path && row->exclusive_s > longest_s) {
                longest_s = row->exclusive_s;
                spot.site = row->site;
            }
        }
        VALUES_EACH (value, location)
            if (value->path == path && value->metric <= STORE_BYTES_WRITTEN)
                spot.bytes += value->sum / count;
    }
    return spot;
}

/* Only the calls on the critical path lengthen the run, so those share the cost of the network. */
static void propose_transfers(struct inquiry *inquiry, double lost_s)
{
    const struct run *run = inquiry->run;
    AUTO_FREE double *by_path = allocate(run->paths.count, sizeof *by_path);
    double by_kind[FINDING_KIND_COUNT] = {0}, total_s = 0;
    uint32_t worst[FINDING_KIND_COUNT] = {0};
    ARRAY_EACH (cell, inquiry->diagnosis->cells)
        if (cell->quantity == CRITICAL_PATH &&
            thread_state_on(&inquiry->analysis->profile, cell->path) == THREAD_IN_MPI)
            by_path[cell->path] += cell->value;
    for (uint32_t path = 1; path < run->paths.count; path++) {
        if (!(by_path[path] > 0))
            continue;
        enum finding_kind kind = kind_of_call(run, path);
        by_kind[kind] += by_path[path];
        total_s += kind == FINDING_FILE_IO ? 0 : by_path[path];
        worst[kind] = by_path[path] > by_path[worst[kind]] ? path : worst[kind];
    }
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        bool is_network = kind != FINDING_FILE_IO;
        double seconds = is_network ? lost_s * by_kind[kind] / total_s : by_kind[kind];
        if (!(seconds >= NOTABLE_GAIN * inquiry->span_s))
            continue;
        struct spot call = spot_of_call(inquiry, worst[kind]);
        bool is_small = kind == FINDING_TRANSFER && are_messages_small(inquiry, &call);
        struct finding *finding =
            &inquiry_propose(inquiry, is_small ? FINDING_SMALL_MESSAGES : kind, seconds)->finding;
        finding->symptom = call;
        finding->cause = spot_of_call(inquiry, worst[kind]);
    }
}

static void propose_serialisation(struct inquiry *inquiry, double lost_s)
{
    if (lost_s < NOTABLE_GAIN * inquiry->span_s)
        return;
    double waiting_s = 0, wrong_order_s = 0;
    ARRAY_EACH (cell, inquiry->diagnosis->cells) {
        waiting_s +=
            cell->quantity >= WAIT_LATE_SENDER && cell->quantity < WAIT_FINALIZE ? cell->value : 0;
        wrong_order_s +=
            cell->quantity >= WAIT_WRONG_ORDER && cell->quantity <= WAIT_WRONG_ORDER_SAME
                ? cell->value
                : 0;
    }
    if (wrong_order_s > 0 && wrong_order_s >= fmin(waiting_s, lost_s) / 2) {
        struct finding *finding =
            &propose_at_waits(inquiry, FINDING_WRONG_ORDER, WAIT_WRONG_ORDER, WAIT_WRONG_ORDER_SAME)
                 ->finding;
        finding->seconds = fmin(finding->seconds, lost_s);
        return;
    }
    trace_chains(inquiry, &inquiry_propose(inquiry, FINDING_SERIALISATION, lost_s)->finding);
}

void propose_communication(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    /* The busiest rank's time in MPI is to be explained. An imbalance does that as far as balancing
     * gains more than the totals show. */
    double balancing_s = 0, waiting_s = 0, one_sided_s = 0;
    ARRAY_EACH (candidate, inquiry->candidates) {
        const struct finding *finding = &candidate->finding;
        if (finding->kind == FINDING_IMBALANCE || finding->kind == FINDING_MOVING_IMBALANCE)
            balancing_s += finding->seconds;
        else if (finding->kind == FINDING_LATE_RECEIVER ||
                 finding->kind == FINDING_ONE_SIDED_WAIT || finding->kind == FINDING_STANDSTILL)
            waiting_s += finding->seconds;
        one_sided_s += finding->kind == FINDING_ONE_SIDED_WAIT ? finding->seconds : 0;
    }
    double explained_s = fmax(balancing_s - analysis->balance.saving_s, 0) + waiting_s;
    if (!inquiry->diagnosis) {
        propose_from_profile(inquiry, explained_s);
        return;
    }
    double left_s = (1 - analysis->balance.communication) * inquiry->span_s - explained_s;
    /* An ideal network ends the other waits, but not the one-sided ones. */
    double network_s = inquiry->span_s - analysis->efficiency.ideal_s - (waiting_s - one_sided_s);
    double transfer_s = fmax(fmin(network_s, left_s), 0);
    size_t first = inquiry->candidates.count;
    propose_transfers(inquiry, transfer_s);
    for (size_t i = first; i < inquiry->candidates.count; i++)
        if (inquiry->candidates.items[i].finding.kind == FINDING_FILE_IO)
            left_s -= inquiry->candidates.items[i].finding.seconds;
    propose_serialisation(inquiry, left_s - transfer_s);
}
