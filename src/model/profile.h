/* A run's rows, summed over chosen ranks and their threads. */
#pragma once

#include "model/run.h"

/* A metric on a path or a region. */
struct amount {
    uint32_t metric;
    uint64_t count;
    double sum, min, max;
};

struct totals {
    bool seen;
    bool counted; /* else it is known only from samples, and has no visits */
    uint64_t visits;
    double exclusive_s, inclusive_s, off_cpu_s;
    double device_s; /* of the work that was launched in it, which is not in inclusive_s */
    double shortest_s, longest_s;
    ARRAY(struct amount) amounts;
    /* Exclusive time over the ranks; one that was never here counts as 0. */
    double rank_min_s, rank_mean_s, rank_max_s;
    int max_rank;
};

/* An MPI function as called from one site. */
struct site_totals {
    uint32_t region, site;
    struct totals totals;
};

struct size_class {
    uint64_t messages;
    double bytes;
};

struct sampling {
    enum store_sampling method; /* the timer, if any thread had to use it */
    unsigned asked_hz;
    double achieved_hz; /* for each second of CPU time */
    uint64_t samples;
    double unwound_share; /* that reached their root */
};

struct profile {
    const struct run *run;
    const struct rank_set *chosen; /* null: all */
    const bool *within;            /* by path: the only ones that count; null: all */
    struct rank_set ranks;         /* the chosen ones that were measured */
    size_t process_count, thread_count;
    struct totals *paths, *regions;  /* by the run's indices; the root has all the threads' time */
    ARRAY(struct site_totals) sites; /* by falling time */
    ARRAY(struct line_time) lines;   /* by falling time */
    struct sampling sampling;
    struct size_class sent[STORE_BUCKETS], received[STORE_BUCKETS];
    /* The seen paths, depth first, with the larger of two siblings first. Without the root. */
    ARRAY(uint32_t) order;
};

void profile_build(struct profile *profile, const struct run *run, const struct rank_set *chosen);

/* Counts only some paths. Analyses then judge exactly the time in those, instead of that between
 * MPI_Init and MPI_Finalize. */
void profile_build_within(struct profile *profile, const struct run *run,
                          const struct rank_set *chosen, const bool *within);
/* For a run without times: the values of this metric count as seconds. */
void profile_build_of_metric(struct profile *profile, const struct run *run,
                             const struct rank_set *chosen, uint32_t metric);
void profile_free(struct profile *profile);
#define AUTO_PROFILE CLEANUP(profile_free) struct profile

static inline bool profile_includes(const struct profile *profile, const struct process *process)
{
    return !profile->chosen || rank_set_has(profile->chosen, process->rank);
}

static inline bool profile_covers(const struct profile *profile, uint32_t path)
{
    return !profile->within || profile->within[path];
}

/* False for a path that is known only because memory was allocated on it. */
static inline bool totals_have_time(const struct totals *totals)
{
    return totals->counted || totals->inclusive_s > 0;
}

/* What orders the call tree: a parent's is never less than its child's. */
static inline double totals_weight(const struct totals *totals)
{
    return totals->inclusive_s + totals->device_s;
}

/* NAN if unknown. */
double totals_visits(const struct totals *totals);

/* The smallest size in a bucket of `sent` or `received`. */
double size_class_start(unsigned bucket);

double totals_sum(const struct totals *totals, uint32_t metric);

/* The seen regions, by falling exclusive time. The caller frees the array. */
uint32_t *profile_regions_by_time(const struct profile *profile, size_t *count);
