/* Everything that Stave can say about why a run is slow, from its profile and any trace. */
#pragma once

#include "analysis/devices.h"
#include "analysis/diagnosis.h"
#include "analysis/efficiency.h"
#include "analysis/findings.h"
#include "analysis/lateness.h"
#include "analysis/prediction.h"

/* All zero asks about the whole run, without MPI's start-up and shutdown. */
struct question {
    const struct rank_set *ranks;
    uint32_t region;
    bool has_interval;
    int64_t from, until;
    bool with_startup;
    bool ignores_trace;
    enum wait_rules rules;

    const struct scenario *what_if;
    bool wants_lateness;

    /* For a time line. Any may be null; diagnosis.h and lateness.h say how they are called. */
    void (*on_matched)(void *context, struct matched *matched);
    void (*on_wait)(void *context, const struct wait_instance *wait);
    void (*on_segment)(void *context, const struct segment *segment);
    step_visitor *on_step;
    void *context;
};

/* Whole on the first analyser only. It must not be moved. */
struct analysis {
    struct question question;
    int64_t from, until; /* the judged time */
    bool *within;        /* see struct profile */
    struct profile profile;
    struct balance balance;
    struct threading threading;
    struct devices devices;
    struct efficiency efficiency;
    struct findings findings;

    bool has_trace;
    /* Not if it covers only a part of the judged time, or if only some ranks are judged. */
    bool findings_use_trace;
    struct diagnosis diagnosis;
    double replayed_s, what_if_s; /* the time that was replayed, and what it would become */
    struct lateness lateness;
};

/* All analysers call it with the same question. For an interval, the run's rows become those of the
 * interval. */
MUST_USE struct error *analysis_make(struct analysis *analysis, struct run *run,
                                     const struct transport *transport,
                                     const struct question *question);

bool glance_has_time_for_trace(const struct run *run);

/* For the first screen, which must come at once: only a small trace is used, if it is wanted. */
void analysis_at_a_glance(struct analysis *analysis, struct run *run, const struct rank_set *ranks,
                          bool wants_trace);

void analysis_free(struct analysis *analysis);
#define AUTO_ANALYSIS CLEANUP(analysis_free) struct analysis

/* Whether ranks or messages are missing, so that finding nothing proves nothing. */
bool analysis_has_gaps(const struct analysis *analysis);

static inline bool analysis_is_too_short(const struct analysis *analysis)
{
    return !(analysis->efficiency.span_s >= SHORTEST_SPAN_S);
}
