/* scorep-score: how large Score-P's trace of a profiled run would be, and what a filter would save.
 */
#pragma once

#include "cli/filter_file.h"
#include "formats/cube/tally.h"

/* In the order that breaks ties. */
// clang-format off
#define SCORE_GROUPS(X) \
    X(ALL) X(FLT) X(USR) X(SCOREP) X(COM) X(MPI) X(OMP) X(SHMEM) X(PTHREAD) X(CUDA) X(OPENCL) X(OPENACC) \
    X(MEMORY) X(IO) X(KOKKOS) X(HIP) X(LIB)
// clang-format on
#define SCORE_GROUP_ID(name) GROUP_##name,
enum score_group { SCORE_GROUPS(SCORE_GROUP_ID) GROUP_COUNT };
#undef SCORE_GROUP_ID

extern const char *const score_group_names[GROUP_COUNT];
bool group_is_filterable(enum score_group group);

/* Of a region or a group. */
struct score_line {
    const char *name;
    const char *symbol; /* the linker's name for it; null if unknown */
    const char *file;
    enum score_group group;
    size_t position;
    bool is_filtered;
    double bytes, largest_bytes; /* of all processes; of one */
    double visits, hits, seconds;
};

struct score {
    struct cube_tally tally;
    bool has_filter, has_hits;
    size_t most_locations;                                    /* of a process */
    struct score_line groups[GROUP_COUNT], kept[GROUP_COUNT]; /* the second with the filter */
    ARRAY(struct score_line) regions;
};

/* estimate.c. `filter` may be null. */
MUST_USE struct error *score_estimate(struct score *score, const char *profile,
                                      const rule_list *filter, unsigned counters);
void score_free(struct score *score);

/* records.c: the bytes of OTF2's records, with their time stamps. */
struct record_sizes {
    struct OTF2_EventSizeEstimator *estimator;
    size_t frame, counters, number_parameter, text_parameter, hit, program;
};
void record_sizes_open(struct record_sizes *sizes, const struct anchor *anchor, bool has_hits,
                       unsigned counters);
/* What a visit of this region has beside its enter and leave. */
size_t record_sizes_of(const struct record_sizes *sizes, const char *region);
void record_sizes_close(struct record_sizes *sizes);

/* tables.c */
#define SCORE_ORDERS "maxbuffer|totaltime|timepervisit|visits|name"
void score_print(struct score *score, int order, bool with_regions, bool with_symbols);

static inline double microseconds_a_visit(const struct score_line *line)
{
    return line->visits > 0 ? 1e6 * line->seconds / line->visits : 0;
}

/* suggestion.c */
struct criteria {
    double buffer_percent, time_per_visit_us, visits, buffer_mib;
    bool usr, com, all;
};
MUST_USE struct error *criteria_read(struct criteria *criteria, const char *text);
MUST_USE struct error *suggest_filter(const struct score *score, const struct criteria *criteria);
