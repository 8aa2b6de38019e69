/* What a running job did lately: the difference between two readings of its run. */
#pragma once

#include "model/run.h"

/* What is kept of an earlier reading. Indices differ between readings, so it goes by names. */
struct reading {
    double at_s;
    struct map index;
    ARRAY(double) seconds;
};

void reading_take(struct reading *reading, const struct run *run);
void reading_free(struct reading *reading);

struct recent_thread {
    double computing_s, mpi_s;
    uint32_t hottest; /* the region outside MPI with the most time; 0 if none has any */
    double busy_s;    /* of a stream */
};

struct hot_spot {
    uint32_t region;
    double seconds;
    double most_s; /* on one rank */
    int most_rank;
};

struct recent {
    double span_s;
    bool is_whole_run;
    struct recent_thread *threads; /* by location */
    ARRAY(struct hot_spot) spots;  /* by falling time */
    double all_s;
    /* Over the ranks, by the thread of each that spends most in MPI. NAN without MPI. */
    double mpi_share, load_balance;
    int busiest_rank;
};

/* Without an earlier reading, it covers the whole run. */
void recent_find(struct recent *recent, const struct run *run, const struct reading *earlier);
void recent_free(struct recent *recent);
