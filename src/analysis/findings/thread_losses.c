/* What keeps the threads of a process from working: serial parts, uneven work and locks. */
#include "analysis/findings/inquiry.h"

#include "model/rows.h"

#include <math.h>

#define MOST_OF_IT 0.7
/* Of a thread's waiting at a barrier, for another thread's extra work to be its cause. */
#define LEAST_EXPLAINED 0.3
/* From one barrier to the next. Below this, the runtime's own latency is much of the waiting. */
#define FINE_GRAIN_S 20e-6

static double time_on(const struct location *thread, uint32_t path)
{
    double seconds = 0;
    ROWS_EACH (row, thread)
        seconds += row->path == path ? row->exclusive_s : 0;
    return seconds;
}

static bool has_been_on(const struct location *thread, uint32_t path)
{
    ROWS_EACH (row, thread)
        if (row->path == path)
            return true;
    return false;
}

/* The threads that wait at one place. */
struct waiters {
    struct spot spot;
    const struct location *longest, *shortest; /* in the process that waits most */
};

static struct waiters find_waiters(const struct inquiry *inquiry, uint32_t call)
{
    const struct threading *threading = &inquiry->analysis->threading;
    const struct run *run = inquiry->run;
    AUTO_FREE double *by_process = allocate(run->processes.count, sizeof *by_process);
    struct waiters waiters = {{call}};
    double longest_s = 0, shortest_s = INFINITY;
    ARRAY_EACH (thread, threading->threads) {
        double seconds = time_on(thread->location, call);
        by_process[thread->location->process] += seconds;
        if (seconds > longest_s || !waiters.longest) {
            longest_s = seconds;
            waiters.longest = thread->location;
        }
    }
    ARRAY_EACH (thread, threading->threads) {
        if (!waiters.longest || thread->location->process != waiters.longest->process)
            continue;
        double seconds = time_on(thread->location, call);
        if (seconds < shortest_s && has_been_on(thread->location, call)) {
            shortest_s = seconds;
            waiters.shortest = thread->location;
        }
    }
    spot_take_ranks(&waiters.spot, run, by_process);
    waiters.spot.seconds = inquiry->analysis->profile.paths[call].exclusive_s;
    longest_s = 0;
    if (!waiters.longest)
        return waiters;
    ROWS_EACH (row, waiters.longest) {
        if (row->path == call && row->exclusive_s > longest_s) {
            longest_s = row->exclusive_s;
            waiters.spot.site = row->site;
        }
    }
    return waiters;
}

static void copy_ranks(struct rank_set *to, const struct rank_set *from)
{
    ARRAY_EACH (span, from->spans)
        rank_set_add(to, span->first, span->last);
}

/* The parallel region around a path, or else the root. */
static uint32_t team_around(const struct run *run, uint32_t path)
{
    while (path != ROOT_PATH && !(run_path_region(run, path)->flags & STORE_REGION_PARALLEL))
        path = run->paths.items[path].parent;
    return path;
}

/* False unless one thread has clearly more of some code than another. */
static bool name_uneven_work(const struct inquiry *inquiry, const struct waiters *waiters,
                             struct finding *finding)
{
    const struct run *run = inquiry->run;
    const struct location *busy = waiters->shortest, *idle = waiters->longest;
    uint32_t team = team_around(run, waiters->spot.path);
    if (!busy || busy == idle)
        return false;
    AUTO_FREE bool *inside = allocate(run->paths.count, sizeof *inside);
    AUTO_FREE bool *members = allocate(run->regions.count, sizeof *members);
    for (uint32_t path = team; path < run->paths.count; path++)
        inside[path] = path == team || inside[run->paths.items[path].parent];
    struct cause cause = cause_in_totals(run, inside, busy, idle);
    uint32_t region = run->paths.items[cause.path].region;
    if (!cause.path || !differs_surely(inquiry, region, cause.busy_s, cause.idle_s) ||
        cause.busy_s - cause.idle_s < LEAST_EXPLAINED * time_on(idle, waiters->spot.path))
        return false;
    finding->cause =
        (struct spot){cause.path, .seconds = cause.busy_s, .thread = (int)busy->thread};
    finding->others = (struct spot){.seconds = cause.idle_s, .thread = (int)idle->thread};
    estimate_ratio_error(inquiry, finding);
    members[region] = true;
    finding->explanation = explain_imbalance(inquiry, finding, members, busy, idle);
    return true;
}

/* The waiting at the barriers of one parallel region, or of threads outside all. */
struct team_waits {
    uint32_t region;
    double waiting_s;
    /* Threads that take turns at a lock, or wait for one of them to do MPI, also reach the next
     * barrier in turn. That is no imbalance. */
    double induced_s;
    uint32_t worst_barrier;
    double total_s, arrivals; /* over its threads: their time, and their visits of barriers */
};

static double own_waiting(const struct team_waits *team)
{
    return fmax(team->waiting_s - team->induced_s, 0);
}

static int by_falling_waiting(const void *left, const void *right)
{
    const struct team_waits *a = left, *b = right;
    int order = COMPARE(own_waiting(b), own_waiting(a));
    return order ? order : COMPARE(a->region, b->region);
}

/* One for each region, the worst first. The caller frees the array. */
static struct team_waits *waits_of_teams(const struct inquiry *inquiry)
{
    const struct profile *profile = &inquiry->analysis->profile;
    const struct run *run = inquiry->run;
    struct team_waits *teams = allocate(run->regions.count, sizeof *teams);
    AUTO_FREE uint32_t *around = allocate(run->paths.count, sizeof *around);
    for (uint32_t path = 1; path < run->paths.count; path++) {
        around[path] = run_path_region(run, path)->flags & STORE_REGION_PARALLEL
                           ? run->paths.items[path].region
                           : around[run->paths.items[path].parent];
        struct team_waits *team = &teams[around[path]];
        enum thread_state state = thread_state_on(profile, path);
        double seconds = profile->paths[path].exclusive_s;
        team->region = around[path];
        team->total_s += seconds;
        if (state == THREAD_AT_LOCK)
            team->induced_s += seconds;
        else if (state == THREAD_IN_MPI && team->region)
            team->induced_s += seconds * fmax(inquiry->analysis->threading.team_size - 1, 0);
        if (state != THREAD_AT_BARRIER)
            continue;
        team->waiting_s += seconds;
        team->arrivals += (double)profile->paths[path].visits;
        if (!team->worst_barrier || seconds > profile->paths[team->worst_barrier].exclusive_s)
            team->worst_barrier = path;
    }
    qsort(teams, run->regions.count, sizeof *teams, by_falling_waiting);
    return teams;
}

static void propose_teams(struct inquiry *inquiry, struct finding finding, struct spot symptom,
                          struct scenario fix, double thread_count)
{
    struct candidate *candidate = inquiry_propose(inquiry, finding.kind, 0);
    finding.seconds = fmin(finding.waiting_s / thread_count, inquiry->span_s);
    finding.waiting_s = fmax(finding.waiting_s, symptom.seconds);
    finding.symptom = symptom;
    copy_ranks(&finding.cause.ranks, &symptom.ranks);
    *candidate = (struct candidate){finding, fix.change_count, fix};
}

/* False if no one thread is to blame. */
static bool propose_uneven_team(struct inquiry *inquiry, const struct team_waits *team,
                                double thread_count)
{
    struct waiters waiters = find_waiters(inquiry, team->worst_barrier);
    struct finding finding = {FINDING_THREAD_IMBALANCE, .waiting_s = own_waiting(team)};
    if (!name_uneven_work(inquiry, &waiters, &finding)) {
        rank_set_free(&waiters.spot.ranks);
        return false;
    }
    struct scenario fix = {.change_count = !!team->region,
                           .changes = {{CHANGE_BALANCE_THREADS, team->region}}};
    propose_teams(inquiry, finding, waiters.spot, fix, thread_count);
    return true;
}

/* All teams that are left, and are as fine-grained as the kind says, make one finding. */
static void propose_other_teams(struct inquiry *inquiry, enum finding_kind kind,
                                const struct team_waits *teams, double thread_count)
{
    const struct run *run = inquiry->run;
    struct finding finding = {kind};
    struct scenario fix = {0};
    uint32_t worst_barrier = ROOT_PATH;
    double replayed_s = 0, total_s = 0;
    for (const struct team_waits *team = teams; team < teams + run->regions.count; team++) {
        bool is_fine = team->total_s < FINE_GRAIN_S * team->arrivals;
        if (!(own_waiting(team) > 0) || is_fine != (kind == FINDING_FINE_GRAIN))
            continue;
        if (!finding.team_count)
            finding.cause.path = team_around(run, worst_barrier = team->worst_barrier);
        else if (finding.team_count <= MOST_COMPANIONS &&
                 own_waiting(team) >= 0.1 * finding.waiting_s)
            finding.companions[finding.team_count - 1] = team_around(run, team->worst_barrier);
        finding.team_count++;
        finding.waiting_s += own_waiting(team);
        finding.cause.visits += team->arrivals / thread_count;
        total_s += team->total_s;
        if (team->region && !is_fine && fix.change_count < MOST_CHANGES) {
            fix.changes[fix.change_count++] = (struct change){CHANGE_BALANCE_THREADS, team->region};
            replayed_s += own_waiting(team);
        }
    }
    if (finding.waiting_s < NOTABLE_GAIN * thread_count * inquiry->span_s)
        return;
    finding.cause.seconds = total_s / thread_count;
    fix.change_count = replayed_s >= MOST_OF_IT * finding.waiting_s ? fix.change_count : 0;
    propose_teams(inquiry, finding, find_waiters(inquiry, worst_barrier).spot, fix, thread_count);
}

static void propose_barriers(struct inquiry *inquiry, double thread_count)
{
    enum { MOST_APART = 3 };
    AUTO_FREE struct team_waits *teams = waits_of_teams(inquiry);
    for (size_t i = 0; i < MIN(inquiry->run->regions.count, MOST_APART); i++)
        if (own_waiting(&teams[i]) >= NOTABLE_GAIN * thread_count * inquiry->span_s &&
            propose_uneven_team(inquiry, &teams[i], thread_count))
            teams[i].waiting_s = 0;
    propose_other_teams(inquiry, FINDING_THREAD_IMBALANCE, teams, thread_count);
    propose_other_teams(inquiry, FINDING_FINE_GRAIN, teams, thread_count);
}

static void propose_locks(struct inquiry *inquiry, double thread_count)
{
    const struct threading *threading = &inquiry->analysis->threading;
    double waiting_s = threading->seconds[THREAD_AT_LOCK];
    if (waiting_s < NOTABLE_GAIN / 2 * thread_count * inquiry->span_s)
        return;
    struct waiters waiters = find_waiters(inquiry, threading->worst_lock.path);
    /* The run ends with the thread that waits longest. */
    double longest_s = 0;
    ARRAY_EACH (thread, threading->threads)
        longest_s = fmax(longest_s, thread->seconds[THREAD_AT_LOCK]);
    double induced_s = fmin(threading->seconds[THREAD_AT_BARRIER], waiting_s);
    struct candidate *candidate = inquiry_propose(
        inquiry, FINDING_LOCK_CONTENTION, fmax(longest_s, (waiting_s + induced_s) / thread_count));
    struct finding *finding = &candidate->finding;
    finding->symptom = waiters.spot;
    finding->cause = (struct spot){waiters.spot.path, waiters.spot.site};
    copy_ranks(&finding->cause.ranks, &waiters.spot.ranks);
    finding->waiting_s = waiting_s;
    /* A replay can end only the waits for which the trace shows a holder. */
    double held_s = 0;
    for (size_t i = 0; inquiry->diagnosis && i < inquiry->diagnosis->cells.count; i++) {
        const struct cell *cell = &inquiry->diagnosis->cells.items[i];
        held_s += cell->quantity == WAIT_OMP_CRITICAL || cell->quantity == WAIT_OMP_LOCK ||
                          cell->quantity == WAIT_MUTEX
                      ? cell->value
                      : 0;
    }
    candidate->can_replay = candidate->fix.free_locks = held_s >= MOST_OF_IT * waiting_s;
}

static void propose_serial_part(struct inquiry *inquiry)
{
    const struct threading *threading = &inquiry->analysis->threading;
    const struct profile *profile = &inquiry->analysis->profile;
    if (!(threading->serial_saving_s >= NOTABLE_GAIN * threading->master_s))
        return;
    struct spot *cause =
        &inquiry_propose(inquiry, FINDING_SERIAL_PART, threading->serial_saving_s)->finding.cause;
    cause->seconds = threading->serial_region_s;
    for (uint32_t path = 1; threading->serial_region && path < inquiry->run->paths.count; path++)
        if (inquiry->run->paths.items[path].region == threading->serial_region &&
            team_around(inquiry->run, path) == ROOT_PATH &&
            (!cause->path ||
             profile->paths[path].exclusive_s > profile->paths[cause->path].exclusive_s))
            cause->path = path;
    ARRAY_EACH (thread, threading->threads) {
        int rank = inquiry->run->processes.items[thread->location->process].rank;
        if (thread->serial_s >= threading->serial_s / 2)
            rank_set_add(&cause->ranks, rank, rank);
    }
}

void propose_thread_losses(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    if (!threading_matters(&analysis->threading, &analysis->profile))
        return;
    double thread_count = fmax(analysis->threading.total_s / inquiry->span_s, 1);
    propose_serial_part(inquiry);
    propose_barriers(inquiry, thread_count);
    propose_locks(inquiry, thread_count);
}
