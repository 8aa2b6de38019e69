/* Tells more work from slower hardware, as far as there is evidence. */
#include "analysis/findings/inquiry.h"

#include "model/rows.h"

#include <math.h>
#include <string.h>

/* How much of the extra time a count must account for, or may at most if it is to be "the same". */
#define ACCOUNTS_FOR 0.7
#define SAME_COUNT 0.25
#define SAME_SPEED 0.15
#define SUBSTANTIAL 0.10 /* of a thread's computing, for a function to serve as a yardstick */
/* Sharing a core, or getting a slower one, hardly makes one node's CPUs differ by more. */
#define BEYOND_HARDWARE 2.5

enum { BUSY, IDLE };

struct comparison {
    const struct inquiry *inquiry;
    const bool *members;
    const struct location *threads[2];
    double seconds[2], off_cpu_s[2]; /* in the members; the second only if samples were taken */
    double (*by_region)[2];
    double (*visits)[2]; /* by region */
};

static bool is_member(const struct comparison *comparison, uint32_t path)
{
    uint32_t region = answerable_region(comparison->inquiry, path);
    return region != NOT_WORK && comparison->members[region];
}

static void add_rows(struct comparison *comparison, int side)
{
    const struct run *run = comparison->inquiry->run;
    ROWS_EACH (row, comparison->threads[side]) {
        uint32_t region = answerable_region(comparison->inquiry, row->path);
        if (region == NOT_WORK)
            continue;
        comparison->by_region[region][side] += row->exclusive_s;
        comparison->seconds[side] += comparison->members[region] ? row->exclusive_s : 0;
        comparison->off_cpu_s[side] += comparison->members[region] ? row->off_cpu_s : 0;
        if (!row->sampled && !(run_path_region(run, row->path)->flags & STORE_REGION_RETIRED))
            comparison->visits[run->paths.items[row->path].region][side] += (double)row->visits;
    }
}

/* The part of the extra time that this much more of something would take. */
static double accounted(const struct comparison *comparison, const double counts[2])
{
    return (1 - counts[IDLE] / counts[BUSY]) /
           (1 - comparison->seconds[IDLE] / comparison->seconds[BUSY]);
}

static bool counts_work(const char *name)
{
    static const char *const parts[] = {"instructions", "inst_retired", "_INS", "_OPS", "flop"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strcasestr(name, parts[i]))
            return true;
    return false;
}

/* Any other metric may rise because the time does, as cycles would, and so proves nothing. */
static struct explanation by_counters(const struct comparison *comparison)
{
    const struct run *run = comparison->inquiry->run;
    AUTO_FREE double(*sums)[2] = allocate(run->metrics.count, sizeof *sums);
    for (int side = BUSY; side <= IDLE; side++)
        VALUES_EACH (value, comparison->threads[side])
            sums[value->metric][side] += is_member(comparison, value->path) ? value->sum : 0;
    struct explanation found = {0};
    for (uint32_t metric = 0; metric < run->metrics.count; metric++) {
        if (!counts_work(run->metrics.items[metric].name) || !(sums[metric][IDLE] > 0) ||
            !(sums[metric][BUSY] > 0))
            continue;
        double part = accounted(comparison, sums[metric]);
        struct explanation counted = {NATURE_MORE_WORK, EVIDENCE_COUNTER, metric,
                                      sums[metric][BUSY] / sums[metric][IDLE]};
        if (part >= ACCOUNTS_FOR)
            return counted;
        counted.nature = part <= SAME_COUNT ? NATURE_SLOWER_HARDWARE : NATURE_UNKNOWN;
        if (!found.evidence || !counted.nature)
            found = counted;
    }
    return found;
}

static struct explanation by_visits(const struct comparison *comparison, uint32_t region)
{
    const double *visits = comparison->visits[region];
    if (!region || !(visits[BUSY] > 0) || !(accounted(comparison, visits) >= ACCOUNTS_FOR))
        return (struct explanation){0};
    return (struct explanation){NATURE_MORE_WORK,
                                visits[IDLE] > 0 ? EVIDENCE_VISITS : EVIDENCE_ONLY_THERE, 0,
                                visits[IDLE] > 0 ? visits[BUSY] / visits[IDLE] : 0};
}

static double asleep_time(const struct location *thread)
{
    double asleep_s = thread->off_cpu_s - (thread->queue_known ? thread->queued_s : 0);
    return fmin(fmax(asleep_s, 0), thread->computing_s);
}

/* Counts the substantial functions that are slower by about `ratio`, and those that are not. */
static uint32_t slower_by(const struct comparison *comparison, double ratio, int *alike,
                          int *unlike)
{
    const struct run *run = comparison->inquiry->run;
    uint32_t example = 0;
    *alike = *unlike = 0;
    for (uint32_t region = 1; region < run->regions.count; region++) {
        const double *seconds = comparison->by_region[region], *visits = comparison->visits[region];
        if (!is_nameable(run, region) || !(seconds[IDLE] > 0) ||
            seconds[IDLE] < SUBSTANTIAL * comparison->threads[IDLE]->computing_s)
            continue;
        bool is_alike = visits[BUSY] == visits[IDLE] &&
                        fabs(seconds[BUSY] / seconds[IDLE] / ratio - 1) <= SAME_SPEED;
        *(is_alike ? alike : unlike) += 1;
        example = is_alike && !comparison->members[region] ? region : example;
    }
    return example;
}

/* Whether the busy ranks are all those of some nodes, and several on each. */
static bool fills_nodes(const struct run *run, const struct finding *finding)
{
    AUTO_MAP hosts = {0};
    ARRAY_EACH (process, run->processes)
        if (process->host && rank_set_has(&finding->cause.ranks, process->rank))
            *map_put(&hosts, process->host, strlen(process->host)) = 0;
    ARRAY_EACH (process, run->processes)
        if (process->host && rank_set_has(&finding->others.ranks, process->rank) &&
            map_get(&hosts, process->host, strlen(process->host)) != MAP_ABSENT)
            return false;
    return hosts.count && rank_set_size(&finding->cause.ranks) >= 2 * hosts.count &&
           finding->others.ranks.spans.count;
}

static struct explanation by_cpu_time(const struct comparison *comparison,
                                      const struct finding *finding)
{
    const struct run *run = comparison->inquiry->run;
    const struct location *busy = comparison->threads[BUSY], *idle = comparison->threads[IDLE];
    double ratio = comparison->seconds[BUSY] / comparison->seconds[IDLE];
    if (finding->cause.path && !(finding->others.seconds > 0) && !isinf(finding->ratio_error))
        return (struct explanation){NATURE_MORE_WORK, EVIDENCE_ONLY_THERE};
    int alike, unlike;
    slower_by(comparison, ratio, &alike, &unlike);
    if (alike >= 2 && !unlike && fills_nodes(run, finding))
        return (struct explanation){NATURE_SLOWER_HARDWARE, EVIDENCE_WHOLE_NODES, .ratio = ratio};
    double gap_s = comparison->seconds[BUSY] - comparison->seconds[IDLE];
    if (!(busy->cpu_s > gap_s * (1 - absence_slowing(busy)) / 2))
        return (struct explanation){0};
    uint32_t control = slower_by(comparison, 1, &alike, &unlike);
    if (control && finding->ratio_error < 2 * SAME_SPEED && ratio > 1 + 2 * SAME_SPEED)
        return (struct explanation){NATURE_MORE_WORK, EVIDENCE_CONTROL};
    const char *host = run->processes.items[busy->process].host,
               *other = run->processes.items[idle->process].host;
    if (ratio >= BEYOND_HARDWARE && host && other && !strcmp(host, other))
        return (struct explanation){NATURE_MORE_WORK, EVIDENCE_CPU_TIME};
    return (struct explanation){0};
}

/* Work on the CPU takes longer by the same factor wherever a thread is descheduled. */
static bool is_from_descheduling(const struct comparison *comparison, const double seconds[2])
{
    double running[2];
    for (int side = BUSY; side <= IDLE; side++)
        running[side] = seconds[side] * (1 - absence_slowing(comparison->threads[side]));
    return 1 - running[IDLE] / running[BUSY] <
           (1 - ACCOUNTS_FOR) * (1 - seconds[IDLE] / seconds[BUSY]);
}

struct explanation explain_imbalance(const struct inquiry *inquiry, const struct finding *finding,
                                     const bool *members, const struct location *busy,
                                     const struct location *idle)
{
    const struct run *run = inquiry->run;
    AUTO_FREE double(*sums)[2] = allocate(2 * run->regions.count, sizeof *sums);
    struct comparison comparison = {
        inquiry, members, {busy, idle}, .by_region = sums, .visits = sums + run->regions.count};
    add_rows(&comparison, BUSY);
    add_rows(&comparison, IDLE);
    double gap_s = comparison.seconds[BUSY] - comparison.seconds[IDLE];
    if (!(gap_s > 0))
        return (struct explanation){0};

    bool is_sampled = busy->samples && finding->cause.path &&
                      !inquiry->analysis->profile.paths[finding->cause.path].counted;
    double totals_s[] = {busy->computing_s, idle->computing_s};
    if ((finding->is_in_totals && is_from_descheduling(&comparison, totals_s)) ||
        (!is_sampled && is_from_descheduling(&comparison, comparison.seconds)))
        return (struct explanation){.evidence = EVIDENCE_DESCHEDULED};

    struct explanation counted = by_counters(&comparison),
                       visited =
                           by_visits(&comparison, run->paths.items[finding->cause.path].region);
    if (counted.nature == NATURE_MORE_WORK || visited.nature)
        return counted.nature == NATURE_MORE_WORK ? counted : visited;
    /* Samples count only time on the CPU. Else it is known only how long a thread slept in all. */
    double surely_asleep_s = asleep_time(busy) - (busy->computing_s - comparison.seconds[BUSY]) -
                             fmin(asleep_time(idle), comparison.seconds[IDLE]);
    surely_asleep_s = fmax(surely_asleep_s, comparison.off_cpu_s[BUSY] -
                                                comparison.off_cpu_s[IDLE] - busy->queued_s);
    if (!is_sampled && fmax(asleep_time(busy) - asleep_time(idle), surely_asleep_s) >= gap_s / 2)
        return (struct explanation){.evidence = EVIDENCE_ASLEEP};
    if (!is_sampled && asleep_time(busy) >= gap_s / 2)
        return (struct explanation){0};
    return counted.evidence ? counted : by_cpu_time(&comparison, finding);
}
