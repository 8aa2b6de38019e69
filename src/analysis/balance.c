#include "analysis/balance.h"

#include "analysis/threads.h"
#include "model/rows.h"

#include <math.h>

enum { WINDOWS = 32 };

#define NOTABLE_IMBALANCE 0.05
#define NOTABLE_MOVING_IMBALANCE 0.10 /* higher, since noise adds up over the windows */
#define NOTABLE_COMMUNICATION 0.20

static double stop_of(const struct process *process)
{
    return isnan(process->mpi_stop_s) ? process->end_s : process->mpi_stop_s;
}

static void choose_job(struct balance *balance, const struct profile *profile)
{
    const struct run *run = profile->run;
    AUTO_FREE double *lengths = allocate(run->job_count, sizeof *lengths);
    ARRAY_EACH (process, run->processes) {
        if (!process->uses_mpi || !profile_includes(profile, process))
            continue;
        balance->job_count += !lengths[process->job];
        lengths[process->job] =
            fmax(lengths[process->job], fmax(stop_of(process) - process->mpi_start_s, 1e-9));
        if (lengths[process->job] > lengths[balance->job])
            balance->job = process->job;
    }
}

/* The thread that started MPI gives the length, since its slices begin and end with MPI. */
struct rank_time process_time(const struct run *run, const struct process *process)
{
    const struct location *threads = &run->locations.items[process->first_location];
    const struct location *talker = threads;
    double length_s =
        stop_of(process) - (process->uses_mpi ? process->mpi_start_s : process->start_s);
    for (const struct location *thread = threads; thread < threads + process->location_count;
         thread++) {
        if (thread->slices.count && thread->slice_origin_s == process->mpi_start_s)
            length_s = fmin(length_s, thread->computing_s + thread->mpi_s);
        if (thread->mpi_s > talker->mpi_s)
            talker = thread;
    }
    double mpi_s = fmin(talker->mpi_s, length_s);
    return (struct rank_time){process->rank, talker, length_s - mpi_s, mpi_s, 0, talker->off_cpu_s};
}

struct rank_time scoped_time(const struct profile *profile, const struct process *process)
{
    if (!profile->within)
        return process_time(profile->run, process);
    const struct location *threads = &profile->run->locations.items[process->first_location];
    struct rank_time time = {process->rank, threads};
    double length_s = 0;
    const struct location *end = threads + process_thread_count(profile->run, process);
    for (const struct location *thread = threads; thread < end; thread++) {
        double own_s = 0, mpi_s = 0, off_cpu_s = 0;
        ROWS_EACH (row, thread) {
            enum thread_state state = thread_state_on(profile, row->path);
            own_s += state == THREAD_LEFT_OUT ? 0 : row->exclusive_s;
            off_cpu_s += state == THREAD_LEFT_OUT ? 0 : row->off_cpu_s;
            mpi_s += state == THREAD_IN_MPI ? row->exclusive_s : 0;
        }
        length_s = fmax(length_s, own_s);
        if (thread == threads || mpi_s > time.mpi_s)
            time = (struct rank_time){process->rank, thread, 0, mpi_s, 0, off_cpu_s};
    }
    time.computing_s = length_s - time.mpi_s;
    return time;
}

static int by_falling_computing(const void *left, const void *right)
{
    const struct rank_time *a = left, *b = right;
    int order = COMPARE(b->computing_s, a->computing_s);
    return order ? order : COMPARE(a->rank, b->rank);
}

static void list_by_rank(struct balance *balance, const struct run *run)
{
    AUTO_FREE size_t *places = allocate(run->processes.count, sizeof *places);
    for (size_t i = 0; i < balance->ranks.count; i++)
        places[balance->ranks.items[i].thread->process] = i + 1;
    for (size_t process = 0; process < run->processes.count; process++)
        if (places[process])
            ARRAY_PUSH(balance->by_rank, places[process] - 1);
}

static void add_to_windows(const struct location *thread, double start_s, double width_s,
                           double computing[WINDOWS])
{
    for (size_t i = 0; i < thread->slices.count; i++) {
        const struct slice *slice = &thread->slices.items[i];
        if (!(slice->computing_s > 0))
            continue;
        double from =
            (thread->slice_origin_s + thread->slice_width_s * (double)i - start_s) / width_s;
        /* The last slice is only partly filled. */
        bool last = i + 1 == thread->slices.count || slice[1].computing_s + slice[1].mpi_s == 0;
        double length =
            (last ? slice->computing_s + slice->mpi_s : thread->slice_width_s) / width_s;
        for (int window = from > 0 ? (int)MIN(from, WINDOWS) : 0;
             window < WINDOWS && window < from + length; window++)
            computing[window] +=
                slice->computing_s * (MIN(from + length, window + 1) - MAX(from, window)) / length;
    }
}

static void follow_over_time(struct balance *balance, double start_s, double end_s)
{
    double width_s = (end_s - start_s) / WINDOWS;
    size_t count = balance->ranks.count;
    AUTO_FREE double(*computing)[WINDOWS] = allocate(count, sizeof *computing);
    ARRAY_EACH (i, balance->by_rank) {
        location_note_visit(balance->ranks.items[*i].thread);
        add_to_windows(balance->ranks.items[*i].thread, start_s, width_s, computing[*i]);
    }
    size_t leader = 0;
    for (int window = 0; window < WINDOWS; window++) {
        size_t busiest = 0, idlest = 0;
        double mean_s = 0;
        for (size_t i = 0; i < count; i++) {
            mean_s += computing[i][window] / (double)count;
            busiest = computing[i][window] > computing[busiest][window] ? i : busiest;
            idlest = computing[i][window] < computing[idlest][window] ? i : idlest;
        }
        double excess_s = computing[busiest][window] - mean_s;
        balance->moving_saving_s += excess_s;
        if (excess_s < NOTABLE_IMBALANCE * width_s)
            continue;
        /* Among ranks that are about equally busy, the lead does not change hands. */
        if (computing[leader][window] - mean_s < 0.75 * excess_s)
            leader = busiest;
        struct busy_period period = {
            width_s * window, width_s * (window + 1), balance->ranks.items[leader].rank,
            balance->ranks.items[leader].thread, balance->ranks.items[idlest].thread};
        struct busy_period *last =
            balance->periods.count ? &balance->periods.items[balance->periods.count - 1] : NULL;
        if (last && last->rank == period.rank)
            last->to_s = period.to_s;
        else
            ARRAY_PUSH(balance->periods, period);
    }
}

static void find_cause(struct balance *balance, const struct profile *profile)
{
    const struct run *run = profile->run;
    double start_s = balance->start_s;
    const struct location *busy = balance->ranks.items[0].thread,
                          *idle = balance->ranks.items[balance->ranks.count - 1].thread;
    if (balance->is_uneven)
        balance->cause = cause_in_totals(run, profile->within, busy, idle);
    const struct busy_period *longest = NULL;
    ARRAY_EACH (period, balance->periods)
        if (!longest || period->to_s - period->from_s > longest->to_s - longest->from_s)
            longest = period;
    if (balance->moves && longest) {
        balance->cause_period = longest;
        balance->cause = cause_in_period(run, busy = longest->busy, idle = longest->idle,
                                         start_s + longest->from_s, start_s + longest->to_s);
    }
    balance->busy_rank = run->processes.items[busy->process].rank;
    balance->idle_rank = run->processes.items[idle->process].rank;
}

static enum verdict give_verdict(struct balance *balance)
{
    double span_s = balance->span_s;
    if (span_s < SHORTEST_SPAN_S)
        return VERDICT_TOO_SHORT;
    /* What moves is lost on top of what the totals show, and is part of POP's communication. */
    double moving_s = balance->moving_saving_s - balance->saving_s;
    balance->communicating_s = (1 - balance->communication) * span_s - fmax(moving_s, 0);
    balance->genuine_s = balance->communicating_s - 2 * balance->off_cpu_share * span_s;
    balance->communicates = balance->communicating_s >= NOTABLE_COMMUNICATION * span_s;
    balance->moves = moving_s > balance->saving_s &&
                     balance->moving_saving_s >= NOTABLE_MOVING_IMBALANCE * span_s;
    balance->is_uneven = balance->saving_s >= NOTABLE_IMBALANCE * span_s;
    if (balance->communicates &&
        balance->genuine_s > fmax(balance->saving_s, balance->moving_saving_s))
        return VERDICT_COMMUNICATION;
    return balance->moves          ? VERDICT_MOVING_IMBALANCE
           : balance->is_uneven    ? VERDICT_IMBALANCE
           : balance->communicates ? VERDICT_COMMUNICATION
                                   : VERDICT_HEALTHY;
}

void balance_analyse(struct balance *balance, const struct profile *profile)
{
    const struct run *run = profile->run;
    *balance = (struct balance){VERDICT_NO_MPI, .parallel = NAN, .load_balance = NAN,
                                .communication = NAN};
    choose_job(balance, profile);
    double start_s = INFINITY, end_s = 0, first_s = INFINITY, last_s = 0;
    ARRAY_EACH (process, run->processes) {
        if (!process->uses_mpi || process->job != balance->job ||
            !profile_includes(profile, process))
            continue;
        struct rank_time time = scoped_time(profile, process);
        ARRAY_PUSH(balance->ranks, time);
        balance->span_s = fmax(balance->span_s, time.computing_s + time.mpi_s);
        start_s = fmin(start_s, process->mpi_start_s);
        end_s = fmax(end_s, stop_of(process));
        first_s = fmin(first_s, process->start_s);
        last_s = fmax(last_s, process->end_s);
    }
    if (!balance->ranks.count)
        return;
    balance->start_s = start_s;
    balance->left_out_s = fmax(last_s - first_s - balance->span_s, 0);
    ARRAY_SORT(balance->ranks, by_falling_computing);
    list_by_rank(balance, run);
    double count = (double)balance->ranks.count, mean_s = 0,
           max_s = balance->ranks.items[0].computing_s;
    ARRAY_EACH (time, balance->ranks) {
        time->early_s = balance->span_s - time->computing_s - time->mpi_s;
        time->mpi_s += time->early_s;
        mean_s += time->computing_s / count;
        balance->off_cpu_share += time->off_cpu_s / count / balance->span_s;
    }
    balance->parallel = mean_s / balance->span_s;
    balance->load_balance = mean_s / max_s;
    balance->communication = max_s / balance->span_s;
    balance->saving_s = max_s - mean_s;
    if (end_s > start_s && !profile->within)
        follow_over_time(balance, start_s, end_s);
    balance->verdict = give_verdict(balance);
    find_cause(balance, profile);
}

void balance_free(struct balance *balance)
{
    free(balance->ranks.items);
    free(balance->by_rank.items);
    free(balance->periods.items);
}

double overhead_share(const struct profile *profile)
{
    double most_s = 0;
    ARRAY_EACH (location, profile->run->locations)
        if (profile_includes(profile, &profile->run->processes.items[location->process]))
            most_s = fmax(most_s, location->overhead_s);
    return profile->run->wall_s > 0 ? fmin(most_s / profile->run->wall_s, 1) : 0;
}
