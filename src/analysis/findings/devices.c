/* What a program loses between its hosts and their devices. Processes lose side by side, so a run
 * gains no more than the one that loses most. */
#include "analysis/findings/inquiry.h"

#include "model/rows.h"

#include <math.h>

/* A launch costs a host some microseconds, and the device as much again. */
#define SHORT_KERNEL_S 20e-6
enum { MANY_KERNELS = 100 };
/* Naming code that explains less of a device's idle time than this would mislead. */
#define LEAST_NAMED_SHARE 0.15

/* Seconds, for each process. */
struct losses {
    double *waiting, *idle, *launching, *kernels, *transfers;
};

static double most_of(const struct inquiry *inquiry, const double *by_process)
{
    double most_s = 0;
    for (size_t i = 0; i < inquiry->run->processes.count; i++)
        most_s = fmax(most_s, by_process[i]);
    return most_s;
}

static bool is_judged(const struct inquiry *inquiry, const struct process *process)
{
    return profile_includes(&inquiry->analysis->profile, process) &&
           devices_judge(&inquiry->analysis->balance, process);
}

static void take_from_trace(const struct inquiry *inquiry, const struct losses *losses)
{
    const struct run *run = inquiry->run;
    AUTO_FREE double *waiting = allocate(run->locations.count, sizeof *waiting);
    AUTO_FREE double *idle = allocate(run->processes.count, sizeof *idle);
    ARRAY_EACH (cell, inquiry->diagnosis->cells) {
        const struct location *location = &run->locations.items[cell->location];
        uint32_t devices = run->processes.items[location->process].device_count;
        waiting[cell->location] += cell->quantity == WAIT_FOR_DEVICE ? cell->value : 0;
        idle[location->process] +=
            cell->quantity == WAIT_FOR_HOST ? cell->value / MAX(devices, 1) : 0;
    }
    for (size_t i = 0; i < run->processes.count; i++) {
        losses->idle[i] = idle[i];
        losses->waiting[i] = 0;
    }
    for (size_t i = 0; i < run->locations.count; i++) {
        double *most_s = &losses->waiting[run->locations.items[i].process];
        *most_s = fmax(*most_s, waiting[i]);
    }
    /* Copies that run beside the kernels that the host waits for cost it nothing, and the reverse.
     */
    AUTO_FREE double *blamed = allocate(2 * run->processes.count, sizeof *blamed);
    ARRAY_EACH (blame, inquiry->diagnosis->blames) {
        const struct region *region = run_path_region(run, blame->path);
        size_t process = run->locations.items[blame->location].process;
        if (blame->wait == WAIT_FOR_DEVICE && region_is_on_device(region))
            blamed[2 * process + !!(region->flags & STORE_REGION_TRANSFER)] +=
                blame->short_term_s + blame->long_term_s;
    }
    for (size_t i = 0; i < run->processes.count; i++) {
        double all_s = blamed[2 * i] + blamed[2 * i + 1];
        if (!(all_s > 0))
            continue;
        losses->kernels[i] = fmin(losses->kernels[i], losses->waiting[i] * blamed[2 * i] / all_s);
        losses->transfers[i] =
            fmin(losses->transfers[i], losses->waiting[i] * blamed[2 * i + 1] / all_s);
    }
}

static void find_losses(const struct inquiry *inquiry, const struct losses *losses)
{
    const struct devices *devices = &inquiry->analysis->devices;
    ARRAY_EACH (use, devices->uses) {
        size_t i = (size_t)(use->process - inquiry->run->processes.items);
        if (!is_judged(inquiry, use->process) || !(use->kernels || use->transfers))
            continue;
        double idle_s = inquiry->analysis->question.region ? 0 : use->active_s - use->busy_s;
        bool is_first = !losses->kernels[i] && !losses->transfers[i];
        losses->idle[i] = is_first ? idle_s : fmin(losses->idle[i], idle_s);
        losses->kernels[i] = fmax(losses->kernels[i], fmin(use->kernel_s, use->busy_s));
        losses->transfers[i] = fmax(losses->transfers[i], fmin(use->transfer_s, use->busy_s));
        losses->waiting[i] = devices->hosts[i].waiting_s;
        if (use->kernels >= MANY_KERNELS && use->kernel_s < SHORT_KERNEL_S * (double)use->kernels)
            losses->launching[i] =
                fmax(devices->hosts[i].launching_s + devices->hosts[i].waiting_s - use->busy_s, 0);
    }
    if (inquiry->diagnosis)
        take_from_trace(inquiry, losses);
    /* A device that idles while another is busy shows an imbalance, which is told as that. */
    double least_idle_s = INFINITY;
    for (size_t i = 0; i < inquiry->run->processes.count; i++)
        if (losses->kernels[i] || losses->transfers[i])
            least_idle_s = fmin(least_idle_s, losses->idle[i]);
    for (size_t i = 0; i < inquiry->run->processes.count; i++) {
        losses->idle[i] = fmin(losses->idle[i], least_idle_s);
        /* Work that the host does not wait for costs it nothing. */
        losses->kernels[i] = fmin(losses->kernels[i], losses->waiting[i]);
        losses->transfers[i] = fmin(losses->transfers[i], losses->waiting[i]);
    }
}

/* A rank's mean seconds and visits on a path. */
static struct spot mean_on(const struct run *run, const struct rank_set *ranks, uint32_t path)
{
    struct spot sum = {path};
    ARRAY_EACH (location, run->locations) {
        if (!rank_set_has(ranks, run->processes.items[location->process].rank))
            continue;
        ROWS_EACH (row, location) {
            sum.seconds += row->path == path ? row->exclusive_s : 0;
            sum.visits += row->path == path ? (double)row->visits : 0;
        }
    }
    double count = (double)MAX(rank_set_size(ranks), 1);
    return (struct spot){path, .seconds = sum.seconds / count, .visits = sum.visits / count};
}

/* The spot's ranks and figures, from the rows on its path. */
static struct spot spot_on(const struct inquiry *inquiry, uint32_t path)
{
    const struct run *run = inquiry->run;
    const struct totals *totals = &inquiry->analysis->profile.paths[path];
    AUTO_FREE double *by_process = allocate(run->processes.count, sizeof *by_process);
    struct spot spot = {path};
    double longest_s = 0;
    ARRAY_EACH (location, run->locations) {
        if (!is_judged(inquiry, &run->processes.items[location->process]))
            continue;
        ROWS_EACH (row, location) {
            by_process[location->process] += row->path == path ? row->exclusive_s : 0;
            bool is_call = row->path == (region_is_on_device(run_path_region(run, path))
                                             ? run->paths.items[path].parent
                                             : path);
            if (is_call && row->exclusive_s > longest_s) {
                longest_s = row->exclusive_s;
                spot.site = row->site;
            }
        }
    }
    spot_take_ranks(&spot, run, by_process);
    spot.visits = mean_on(run, &spot.ranks, path).visits;
    spot.bytes = transferred_bytes(run, totals) * spot.visits / (double)MAX(totals->visits, 1);
    return spot;
}

/* The work with one of these flags that takes longest, or that runs most often. */
static uint32_t largest_work(const struct inquiry *inquiry, unsigned flags, bool by_visits)
{
    const struct profile *profile = &inquiry->analysis->profile;
    uint32_t largest = ROOT_PATH;
    double most = 0;
    ARRAY_EACH (path, profile->order) {
        const struct totals *totals = &profile->paths[*path];
        double size = by_visits ? (double)totals->visits : totals->exclusive_s;
        if (run_path_region(inquiry->run, *path)->flags & flags && size > most) {
            most = size;
            largest = *path;
        }
    }
    return largest;
}

static struct spot longest_wait(const struct inquiry *inquiry, struct finding *finding)
{
    const struct profile *profile = &inquiry->analysis->profile;
    if (inquiry->diagnosis)
        return spot_of_waits(inquiry, WAIT_FOR_DEVICE, WAIT_FOR_DEVICE, ROOT_PATH, NULL,
                             &finding->waiting_s, &finding->wait);
    uint32_t longest = ROOT_PATH;
    ARRAY_EACH (path, profile->order)
        if (inquiry->analysis->devices.calls[*path] == DEVICE_CALL_WAITS &&
            (!longest || profile->paths[*path].exclusive_s > profile->paths[longest].exclusive_s))
            longest = *path;
    return longest ? spot_on(inquiry, longest) : (struct spot){0};
}

/* The work that has most of the critical path, or without a trace the longest. */
static uint32_t awaited_work(const struct inquiry *inquiry, unsigned flags)
{
    uint32_t worst = largest_work(inquiry, flags, false);
    if (!inquiry->diagnosis)
        return worst;
    AUTO_FREE double *critical_s = allocate(inquiry->run->paths.count, sizeof *critical_s);
    ARRAY_EACH (cell, inquiry->diagnosis->cells) {
        if (cell->quantity != CRITICAL_PATH ||
            !(run_path_region(inquiry->run, cell->path)->flags & flags))
            continue;
        critical_s[cell->path] += cell->value;
        worst = critical_s[cell->path] > critical_s[worst] ? cell->path : worst;
    }
    return worst;
}

static void propose_work(struct inquiry *inquiry, enum finding_kind kind, const double *by_process)
{
    bool is_kernel = kind == FINDING_DEVICE_BOUND;
    uint32_t path = awaited_work(inquiry, is_kernel ? STORE_REGION_KERNEL : STORE_REGION_TRANSFER);
    double most_s = most_of(inquiry, by_process);
    if (!path || most_s < NOTABLE_DIFFUSE_GAIN * inquiry->span_s)
        return;
    const struct run *run = inquiry->run;
    uint32_t region = run->paths.items[path].region;
    double own_s = fmin(inquiry->analysis->profile.regions[region].rank_max_s, most_s);
    struct candidate *candidate = inquiry_propose(inquiry, kind, is_kernel ? own_s / 2 : most_s);
    struct finding *finding = &candidate->finding;
    finding->cause = spot_on(inquiry, path);
    finding->symptom = longest_wait(inquiry, finding);
    spot_take_ranks(&finding->others, run, by_process);
    candidate->can_replay = true;
    struct scenario *fix = &candidate->fix;
    fix->changes[fix->change_count++] =
        (struct change){CHANGE_FASTER, region, is_kernel ? 2 : INFINITY};
    for (uint32_t other = 1; !is_kernel && other < run->regions.count; other++)
        if (other != region && run->regions.items[other].flags & STORE_REGION_TRANSFER &&
            fix->change_count < MOST_CHANGES)
            fix->changes[fix->change_count++] = (struct change){CHANGE_FASTER, other, INFINITY};
}

/* What the hosts did most while their devices had nothing to do. */
static struct spot cause_of_idleness(const struct inquiry *inquiry, double idle_s)
{
    const struct run *run = inquiry->run;
    AUTO_FREE double *by_path = allocate(run->paths.count, sizeof *by_path);
    AUTO_FREE double *by_process = allocate(run->processes.count, sizeof *by_process);
    struct spot spot = {0};
    for (int pass = 0; pass < 2 && inquiry->diagnosis; pass++) {
        ARRAY_EACH (blame, inquiry->diagnosis->blames) {
            uint32_t owner = inquiry->answerable[blame->path];
            uint32_t path = owner == NOT_WORK ? blame->path : owner;
            double cost_s = blame->short_term_s + blame->long_term_s;
            if (blame->wait != WAIT_FOR_HOST || path == ROOT_PATH)
                continue;
            if (!pass && (by_path[path] += cost_s) > by_path[spot.path])
                spot.path = path;
            if (pass && path == spot.path)
                by_process[run->locations.items[blame->location].process] += cost_s;
        }
    }
    if (most_of(inquiry, by_process) < LEAST_NAMED_SHARE * idle_s)
        return (struct spot){0};
    spot_take_ranks(&spot, run, by_process);
    return spot;
}

static void propose_idleness(struct inquiry *inquiry, const struct losses *losses)
{
    const struct run *run = inquiry->run;
    double launching_s = most_of(inquiry, losses->launching),
           idle_s = most_of(inquiry, losses->idle);
    if (launching_s >= NOTABLE_DIFFUSE_GAIN * inquiry->span_s) {
        struct finding *finding =
            &inquiry_propose(inquiry, FINDING_SHORT_KERNELS, launching_s)->finding;
        finding->cause = spot_on(inquiry, largest_work(inquiry, STORE_REGION_KERNEL, true));
        spot_take_ranks(&finding->others, run, losses->launching);
        idle_s -= launching_s;
    }
    if (idle_s < NOTABLE_DIFFUSE_GAIN * inquiry->span_s)
        return;
    struct finding *finding = &inquiry_propose(inquiry, FINDING_IDLE_DEVICE, idle_s)->finding;
    finding->cause = cause_of_idleness(inquiry, idle_s);
    spot_take_ranks(&finding->others, run, losses->idle);
    if (!finding->cause.path)
        spot_take_ranks(&finding->cause, run, losses->idle);
    if (inquiry->diagnosis)
        finding->symptom = spot_of_waits(inquiry, WAIT_FOR_HOST, WAIT_FOR_HOST, ROOT_PATH, NULL,
                                         &finding->waiting_s, &finding->wait);
}

/* Ranks that wait for their devices unevenly have uneven work there. */
static void pass_imbalance_to_device(const struct inquiry *inquiry, struct candidate *candidate)
{
    const struct run *run = inquiry->run;
    const struct profile *profile = &inquiry->analysis->profile;
    struct finding *finding = &candidate->finding;
    uint32_t worst = ROOT_PATH;
    double most_s = (finding->cause.seconds - finding->others.seconds) / 4;
    ARRAY_EACH (path, profile->order) {
        const struct totals *totals = &profile->paths[*path];
        if (region_is_on_device(run_path_region(run, *path)) &&
            totals->rank_max_s - totals->rank_min_s > most_s &&
            rank_set_has(&finding->cause.ranks, totals->max_rank)) {
            most_s = totals->rank_max_s - totals->rank_min_s;
            worst = *path;
        }
    }
    if (!worst)
        return;
    finding->cause.path = worst;
    finding->cause.seconds = mean_on(run, &finding->cause.ranks, worst).seconds;
    finding->others.seconds = mean_on(run, &finding->others.ranks, worst).seconds;
    finding->explanation = (struct explanation){0};
    finding->ratio_error = 0;
    uint32_t region = run->paths.items[worst].region;
    candidate->fix =
        (struct scenario){.change_count = 1, .changes = {{CHANGE_BALANCE_RANKS, region}}};
    if (!inquiry->diagnosis)
        return;
    AUTO_FREE bool *members = allocate(run->regions.count, sizeof *members);
    members[region] = true;
    rank_set_free(&finding->symptom.ranks);
    finding->waiting_s = finding->chained_s = 0;
    trace_symptom(inquiry, members, finding);
    finding->chained_s = 0; /* it passes from device to host, not from rank to rank */
}

void propose_device_losses(struct inquiry *inquiry)
{
    const struct devices *devices = &inquiry->analysis->devices;
    size_t count = inquiry->run->processes.count;
    if (!devices_have_work(devices))
        return;
    ARRAY_EACH (candidate, inquiry->candidates)
        if (candidate->finding.kind == FINDING_IMBALANCE &&
            devices->calls[candidate->finding.cause.path] == DEVICE_CALL_WAITS)
            pass_imbalance_to_device(inquiry, candidate);
    AUTO_FREE double *all = allocate(5 * count, sizeof *all);
    struct losses losses = {all, all + count, all + 2 * count, all + 3 * count, all + 4 * count};
    find_losses(inquiry, &losses);
    propose_idleness(inquiry, &losses);
    propose_work(inquiry, FINDING_DEVICE_TRANSFERS, losses.transfers);
    if (most_of(inquiry, losses.launching) < most_of(inquiry, losses.kernels))
        propose_work(inquiry, FINDING_DEVICE_BOUND, losses.kernels);
}
