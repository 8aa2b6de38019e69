/* What a profile can say about why a job is slow: load balance, in total and over time, and the
 * share of MPI. It judges the time from the end of MPI_Init to the start of MPI_Finalize. */
#pragma once

#include "analysis/cause.h"
#include "model/profile.h"

#define SHORTEST_SPAN_S 0.005 /* that can be judged */

struct rank_time {
    int rank;
    const struct location *thread; /* the one that spent longest in MPI */
    double computing_s;
    double mpi_s;   /* with early_s */
    double early_s; /* how much sooner than the last rank it was done */
    double off_cpu_s;
};

/* With MPI, from its start to its end; without, the whole process. */
struct rank_time process_time(const struct run *run, const struct process *process);

/* The same, or else within the paths that the profile is confined to. */
struct rank_time scoped_time(const struct profile *profile, const struct process *process);

/* A stretch of time in which one rank had clearly the most to do. */
struct busy_period {
    double from_s, to_s; /* from the start of the judged time */
    int rank;
    const struct location *busy, *idle; /* its thread, and that of the rank with least to do */
};

enum verdict {
    VERDICT_NO_MPI,
    VERDICT_TOO_SHORT,
    VERDICT_IMBALANCE,
    VERDICT_MOVING_IMBALANCE,
    VERDICT_COMMUNICATION,
    VERDICT_HEALTHY,
};

struct balance {
    enum verdict verdict;
    uint32_t job;                  /* the longest, if there are several */
    size_t job_count;              /* that use MPI */
    ARRAY(struct rank_time) ranks; /* by falling computing time */
    /* Their places, by rising rank. Rows are quickest to read in this order, and sets to build. */
    ARRAY(size_t) by_rank;
    double start_s, span_s, left_out_s;
    double parallel, load_balance, communication; /* POP's efficiencies; NAN without MPI */
    double saving_s;                              /* at most, if the totals were balanced */
    double moving_saving_s;                       /* at most, if every moment were */
    double communicating_s;                       /* the time in MPI that neither explains */
    double genuine_s; /* what is left of it if time off the CPU made others wait */
    bool is_uneven, moves, communicates; /* whether each matters; the verdict is the worst */
    double off_cpu_share;
    ARRAY(struct busy_period) periods;

    /* Between these two ranks; for a moving imbalance, in its longest period. */
    struct cause cause;
    int busy_rank, idle_rank;
    const struct busy_period *cause_period;
};

void balance_analyse(struct balance *balance, const struct profile *profile);
void balance_free(struct balance *balance);
#define AUTO_BALANCE CLEANUP(balance_free) struct balance

/* One phase, over the ranks. */
struct phase_balance {
    uint32_t region;
    double longest_s; /* on any rank */
    double mean_computing_s, max_computing_s, mean_mpi_s;
    int busiest_rank;
};

/* In order of first appearance. The caller frees the array. */
struct phase_balance *balance_of_phases(const struct profile *profile, size_t *count);

/* The estimated share of the run's time that measuring took, on the thread it hit hardest. */
double overhead_share(const struct profile *profile);
