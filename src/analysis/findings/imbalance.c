/* Imbalances between ranks. Functions that are heavy on the same ranks are one problem. */
#include "analysis/findings/loads.h"

#include <math.h>

enum { MOST_GROUPS = 4 };
#define ALIKE 0.7              /* the correlation over the ranks from which two loads go together */
#define LEAST_PART 0.05        /* of a group's excess, for a function to be balanced with it */
#define LEAST_NAMED_PART 0.10  /* and to be named */
#define LEAST_LEADING_PART 0.3 /* and to stand for it */

/* Samples fall at random, so some rank always has more of them than the others. */
static bool is_beyond_chance(const struct inquiry *inquiry, const struct load *load, size_t count)
{
    double deviation_s = sqrt(load->seconds[load->busiest] * inquiry->sample_s[load->region]);
    return excess_of(load) > (1 + sqrt(2 * log((double)count))) * deviation_s;
}

struct group_of_loads {
    struct load sum;
    bool *members; /* by region */
    const struct load *leaders[1 + MOST_COMPANIONS];
};

/* Takes the regions whose load follows the pattern, and names the largest. */
static void gather_group(struct loads *loads, const struct load *pattern,
                         struct group_of_loads *group, struct scenario *fix, const struct run *run)
{
    size_t rank = pattern->busiest;
    double named_s = 0;
    for (size_t found = 0;; found++) {
        struct load *next = NULL;
        ARRAY_EACH (load, loads->regions)
            if (!load->is_taken && excess_at(load, rank) > (next ? excess_at(next, rank) : 0) &&
                load_correlation(load, pattern, loads->rank_count) >= ALIKE)
                next = load;
        if (!next)
            break;
        next->is_taken = group->members[next->region] = true;
        for (size_t i = 0; i < loads->rank_count; i++)
            group->sum.seconds[i] += next->seconds[i];
        double part = excess_at(next, rank) / excess_of(pattern);
        if (!is_nameable(run, next->region) || part < LEAST_PART)
            continue;
        if (fix->change_count <= MOST_COMPANIONS && part >= LEAST_NAMED_PART)
            group->leaders[fix->change_count] = next;
        if (fix->change_count < MOST_CHANGES) {
            fix->changes[fix->change_count++] = (struct change){CHANGE_BALANCE_RANKS, next->region};
            named_s += excess_at(next, rank);
        }
    }
    load_summarise(&group->sum, loads->rank_count);
    if (named_s < ALIKE * excess_of(pattern))
        fix->change_count = 0;
}

/* Parts the ranks into those that are well above the mean, and the rest. */
static void part_ranks(const struct balance *balance, const struct load *pattern,
                       const struct load *shown, struct finding *finding)
{
    double counts[2] = {0};
    struct spot *sides[] = {&finding->others, &finding->cause};
    ARRAY_EACH (i, balance->by_rank) {
        bool is_busy = excess_at(pattern, *i) > excess_of(pattern) / 2;
        int rank = balance->ranks.items[*i].rank;
        rank_set_add(&sides[is_busy]->ranks, rank, rank);
        sides[is_busy]->seconds += shown->seconds[*i];
        counts[is_busy]++;
    }
    for (int side = 0; side < 2; side++)
        sides[side]->seconds /= fmax(counts[side], 1);
}

static void name_cause(const struct inquiry *inquiry, const struct load *pattern,
                       const struct group_of_loads *group, struct finding *finding)
{
    const struct balance *balance = &inquiry->analysis->balance;
    size_t named = 0;
    for (size_t i = 0; i <= MOST_COMPANIONS && group->leaders[i]; i++) {
        const struct load *load = group->leaders[i];
        if (!differs_surely(inquiry, load->region, load->seconds[pattern->busiest],
                            load->seconds[pattern->idlest]))
            continue;
        if (named) {
            finding->companions[named++ - 1] =
                largest_path(inquiry, pattern->busiest, load->region);
        } else if (excess_at(load, pattern->busiest) >= LEAST_LEADING_PART * excess_of(pattern)) {
            finding->cause.path = largest_path(inquiry, pattern->busiest, load->region);
            part_ranks(balance, pattern, load, finding);
            named++;
        }
    }
    const struct cause *cause = &balance->cause;
    if (!named && finding->is_in_totals && cause->path &&
        differs_surely(inquiry, inquiry->run->paths.items[cause->path].region, cause->busy_s,
                       cause->idle_s)) {
        struct load subtree = load_of_subtree(inquiry, finding->cause.path = cause->path);
        part_ranks(balance, pattern, &subtree, finding);
        free(subtree.seconds);
    } else if (!named) {
        part_ranks(balance, pattern, pattern, finding);
    }
    estimate_ratio_error(inquiry, finding);
}

static struct change balance_everything(const struct inquiry *inquiry)
{
    uint32_t region = inquiry->analysis->question.region;
    return (struct change){CHANGE_BALANCE_RANKS, region ? region : ALL_COMPUTING};
}

/* A trace shows no waiting in a rank that polls. */
static void find_symptom(const struct inquiry *inquiry, const bool *members,
                         const struct rank_time *idle, double excess_s, struct finding *finding)
{
    struct spot longest = spot_of_longest_call(inquiry, idle);
    if (inquiry->diagnosis)
        trace_symptom(inquiry, members, finding);
    if (inquiry->diagnosis && (finding->symptom.seconds > excess_s / 2 ||
                               !is_poll(run_path_region(inquiry->run, longest.path)))) {
        rank_set_free(&longest.ranks);
        return;
    }
    rank_set_free(&finding->symptom.ranks);
    finding->symptom = longest;
    finding->wait = NULL;
    finding->chained_s = 0;
}

/* Returns how much the group's busiest rank is above the mean. */
static double propose_group(struct inquiry *inquiry, struct loads *loads,
                            const struct load *pattern, double most_s, bool is_in_totals)
{
    const struct balance *balance = &inquiry->analysis->balance;
    AUTO_FREE double *sums = allocate(loads->rank_count, sizeof *sums);
    AUTO_FREE bool *members = allocate(inquiry->run->regions.count, sizeof *members);
    struct group_of_loads group = {{.seconds = sums}, members};
    struct scenario fix = {0};
    gather_group(loads, pattern, &group, &fix, inquiry->run);
    if (!fix.change_count)
        fix.changes[fix.change_count++] = balance_everything(inquiry);
    struct candidate *candidate =
        inquiry_propose(inquiry, FINDING_IMBALANCE,
                        is_in_totals ? balance->saving_s : fmin(excess_of(&group.sum), most_s));
    candidate->can_replay = true;
    candidate->fix = fix;
    struct finding *finding = &candidate->finding;
    finding->is_in_totals = is_in_totals;
    name_cause(inquiry, pattern, &group, finding);
    const struct rank_time *busy = &balance->ranks.items[pattern->busiest],
                           *idle = &balance->ranks.items[pattern->idlest];
    finding->explanation = explain_imbalance(inquiry, finding, members, busy->thread, idle->thread);
    find_symptom(inquiry, members, idle, excess_of(&group.sum), finding);
    /* The time between polls counts as computing, so the totals understate the gain. */
    if (is_poll(run_path_region(inquiry->run, finding->symptom.path)))
        candidate->proven_s = finding->seconds = fmax(finding->seconds, excess_of(&group.sum));
    /* A rank that hardly ever waits sets the pace, whatever else a replay keeps in the calls. */
    if (is_in_totals && busy->mpi_s < balance->saving_s / 2)
        candidate->proven_s = finding->seconds;
    /* Where the other ranks do something else meanwhile, it is no use to give them this as well. */
    if (inquiry->diagnosis && is_in_totals && balance->saving_s < ALIKE * excess_of(&group.sum) &&
        finding->waiting_s < ALIKE * excess_of(&group.sum) * (double)loads->rank_count)
        candidate->fix =
            (struct scenario){.change_count = 1, .changes = {balance_everything(inquiry)}};
    return fmin(excess_of(&group.sum), most_s);
}

/* Functions that are heavy on different ranks cancel out in the totals, and yet the ranks may wait
 * for each in turn. */
static void propose_hidden_groups(struct inquiry *inquiry, struct loads *loads, double lost_s)
{
    double least_s = (inquiry->diagnosis ? NOTABLE_GAIN : NOTABLE_DIFFUSE_GAIN) * inquiry->span_s;
    for (int found = 1; found < MOST_GROUPS && lost_s >= least_s; found++) {
        const struct load *seed = NULL;
        ARRAY_EACH (load, loads->regions)
            if (!load->is_taken && is_nameable(inquiry->run, load->region) &&
                excess_of(load) > (seed ? excess_of(seed) : least_s) &&
                is_beyond_chance(inquiry, load, loads->rank_count))
                seed = load;
        if (!seed)
            return;
        double gain_s = propose_group(inquiry, loads, seed, lost_s, false);
        lost_s -= inquiry->diagnosis ? 0 : gain_s;
    }
}

/* Samples count only time on the CPU, so what they show is not due to descheduling. */
static bool moves_on_cpu(const struct inquiry *inquiry)
{
    const struct balance *balance = &inquiry->analysis->balance;
    const struct cause *cause = &balance->cause;
    return balance->cause_period && cause->path && cause->busy_s > 2 * cause->idle_s &&
           differs_surely(inquiry, inquiry->run->paths.items[cause->path].region, cause->busy_s,
                          cause->idle_s);
}

/* A rank's mean time in the loops around polls, which the totals take for computing. */
static double time_between_polls(const struct inquiry *inquiry)
{
    const struct profile *profile = &inquiry->analysis->profile;
    double seconds = 0;
    for (uint32_t path = 0; path < inquiry->run->paths.count; path++)
        if (thread_state_on(profile, path) == THREAD_WORKING &&
            inquiry->answerable[path] == NOT_WORK)
            seconds += profile->paths[path].rank_mean_s;
    return seconds;
}

static void propose_moving_from_profile(struct inquiry *inquiry)
{
    const struct balance *balance = &inquiry->analysis->balance;
    struct finding *finding =
        &inquiry_propose(inquiry, FINDING_MOVING_IMBALANCE,
                         balance->moving_saving_s + time_between_polls(inquiry))
             ->finding;
    finding->cause = (struct spot){balance->cause.path, .seconds = balance->cause.busy_s};
    finding->others.seconds = balance->cause.idle_s;
    finding->is_on_cpu = moves_on_cpu(inquiry);
    ARRAY_EACH (period, balance->periods)
        rank_set_add(&finding->cause.ranks, period->rank, period->rank);
    finding->symptom =
        spot_of_longest_call(inquiry, &balance->ranks.items[balance->ranks.count - 1]);
}

/* Code that makes others wait although no rank has more of it in all. */
static void propose_moving_from_trace(struct inquiry *inquiry, const struct loads *loads)
{
    const struct run *run = inquiry->run;
    AUTO_FREE double *costs = costs_by_region(inquiry);
    AUTO_FREE bool *members = allocate(run->regions.count, sizeof *members);
    ARRAY_EACH (load, loads->regions)
        costs[load->region] = load->is_taken ? 0 : costs[load->region];
    double total_s = waiting_without_cause(inquiry), named_s = 0;
    uint32_t order[MOST_CHANGES];
    struct scenario fix = {0};
    for (uint32_t region = 0; region < run->regions.count; region++)
        total_s += costs[region];
    double mean_s = total_s / (double)loads->rank_count;
    if (mean_s < NOTABLE_DIFFUSE_GAIN * inquiry->span_s)
        return;
    while (fix.change_count < MOST_CHANGES) {
        uint32_t next = 0;
        for (uint32_t region = 1; region < run->regions.count; region++)
            if (!members[region] && is_nameable(run, region) &&
                costs[region] > (next ? costs[next] : LEAST_PART * total_s))
                next = region;
        if (!next)
            break;
        members[order[fix.change_count] = next] = true;
        fix.changes[fix.change_count++] = (struct change){CHANGE_BALANCE_RANKS, next};
        named_s += costs[next];
    }
    struct candidate *candidate = inquiry_propose(inquiry, FINDING_MOVING_IMBALANCE, mean_s);
    struct finding *finding = &candidate->finding;
    finding->is_on_cpu = moves_on_cpu(inquiry);
    bool has_leader = fix.change_count && costs[order[0]] >= LEAST_LEADING_PART * total_s;
    finding->cause = spot_of_costs(inquiry, has_leader ? order[0] : 0);
    for (size_t i = 1; has_leader && i < fix.change_count && i <= MOST_COMPANIONS; i++) {
        struct spot companion = spot_of_costs(inquiry, order[i]);
        finding->companions[i - 1] =
            costs[order[i]] >= LEAST_NAMED_PART * total_s ? companion.path : ROOT_PATH;
        rank_set_free(&companion.ranks);
    }
    trace_symptom(inquiry, has_leader ? members : NULL, finding);
    if (named_s < ALIKE * total_s)
        fix = (struct scenario){.change_count = 1, .changes = {balance_everything(inquiry)}};
    candidate->can_replay = true;
    candidate->fix = fix;
}

static bool waits_by_polling(const struct inquiry *inquiry)
{
    const struct balance *balance = &inquiry->analysis->balance;
    struct spot call =
        spot_of_longest_call(inquiry, &balance->ranks.items[balance->ranks.count - 1]);
    rank_set_free(&call.ranks);
    return is_poll(run_path_region(inquiry->run, call.path));
}

/* A rank that died early, or whose record is cut short, only seems to have little to do. */
static bool is_idlest_cut_short(const struct inquiry *inquiry)
{
    const struct balance *balance = &inquiry->analysis->balance;
    const struct rank_time *busy = balance->ranks.items, *idle = busy + balance->ranks.count - 1;
    double outlived_s = busy->computing_s - (inquiry->span_s - idle->early_s);
    return !inquiry->run->complete && outlived_s > (busy->computing_s - idle->computing_s) / 2;
}

void propose_imbalances(struct inquiry *inquiry)
{
    const struct balance *balance = &inquiry->analysis->balance;
    if (is_idlest_cut_short(inquiry))
        return;
    struct loads loads = {0};
    gather_loads(inquiry, &loads);
    AUTO_FREE double *computing = allocate(loads.rank_count, sizeof *computing);
    for (size_t i = 0; i < loads.rank_count; i++)
        computing[i] = balance->ranks.items[i].computing_s;
    struct load totals = {.seconds = computing};
    load_summarise(&totals, loads.rank_count);

    double lost_s = inquiry->span_s - totals.mean_s + time_between_polls(inquiry), group_s = 0;
    size_t first = inquiry->candidates.count;
    if (balance->is_uneven && !balance->moves) {
        group_s = propose_group(inquiry, &loads, &totals, lost_s, true);
        lost_s -= inquiry->diagnosis ? 0 : fmax(group_s, balance->saving_s);
    }
    size_t before_hidden = inquiry->candidates.count;
    propose_hidden_groups(inquiry, &loads, lost_s);
    /* Beside an opposite imbalance, the totals understate this one. */
    if (before_hidden > first && inquiry->candidates.count > before_hidden)
        inquiry->candidates.items[first].finding.seconds = fmax(group_s, balance->saving_s);

    double steady_s = 0;
    for (size_t i = first; i < inquiry->candidates.count; i++)
        steady_s += inquiry->candidates.items[i].finding.seconds;
    if (inquiry->diagnosis && !waits_by_polling(inquiry)) {
        propose_moving_from_trace(inquiry, &loads);
    } else if (balance->moves && steady_s < ALIKE * balance->moving_saving_s) {
        for (size_t i = first; i < inquiry->candidates.count; i++) {
            inquiry->candidates.items[i].finding.seconds = 0;
            inquiry->candidates.items[i].can_replay = false;
        }
        propose_moving_from_profile(inquiry);
    }
    loads_free(&loads);
}
