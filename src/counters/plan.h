/* What to count, worked out once so that the runtime needs no names, tables or libraries.
 *
 * A source is one thing that can be read, such as a perf event. A counter is what the user named: a
 * weighted sum of sources, as over the vector widths, the kinds of core or the sockets. */
#pragma once

#include "base/compiler.h"

enum { MOST_SOURCES = 128, MOST_COUNTERS = 48, MOST_TERMS = 256, COUNTER_NAME_SIZE = 128 };

#define PMU_DIRECTORY "/bus/event_source/devices/"
#define POWERCAP_DIRECTORY "/class/powercap/"

enum source_kind { SOURCE_PERF, SOURCE_RUSAGE, SOURCE_POWERCAP, SOURCE_PAPI };

/* Who reads it. From the widest to the narrowest. */
enum counter_scope { SCOPE_THREAD, SCOPE_FIRST_THREAD, SCOPE_NODE };

/* How its counts find the functions that have no probes. */
enum source_sampling {
    SAMPLED_NEVER,
    SAMPLED_WITH_TIME, /* each time sample gets the counts since the one before */
    SAMPLED_TO_RING,   /* the kernel notes the instruction at each overflow */
    SAMPLED_BY_SIGNAL, /* each overflow raises a signal, which unwinds */
};

struct counter_source {
    uint64_t config[3]; /* rusage: an offset in the struct. powercap: where it wraps round */
    uint64_t period;    /* between overflows; 0: the kernel aims at the sample rate */
    uint32_t type;
    int32_t cpu; /* -1: any */
    uint8_t kind, scope, sampling;
    uint8_t group; /* perf events with the same number are scheduled and read together */
    uint8_t twin;  /* 1 + the index of the same event on the other kind of core, or 0 */
    bool excludes_user, excludes_kernel;
    bool is_core;                 /* it takes one of a core's counters, in turns if need be */
    bool is_generic;              /* the kernel translates it, so it suits any CPU */
    bool has_typed_config;        /* the PMU's type is in the upper half of config[0] */
    bool needs_slots;             /* Intel derives it from `slots`, which must lead its group */
    char name[COUNTER_NAME_SIZE]; /* the directory of its PMU or zone, or PAPI's name */
};

enum { WEIGHT_SHIFT = 32 };

struct counter_term {
    int64_t weight; /* in units of 2^-WEIGHT_SHIFT */
    uint32_t source, counter;
};

struct planned_counter {
    char name[COUNTER_NAME_SIZE], unit[16];
    uint8_t scope;
    bool takes_turns;
};

struct counter_plan {
    uint32_t source_count, term_count, counter_count;
    uint32_t cpu_signature; /* of the machine that it was made on */
    char sysfs[256];
    struct counter_source sources[MOST_SOURCES];
    struct counter_term terms[MOST_TERMS];
    struct planned_counter counters[MOST_COUNTERS];
};

#define PLAN_EACH_TERM(term, plan)                        \
    for (const struct counter_term *term = (plan)->terms; \
         term < (plan)->terms + (plan)->term_count; term++)

enum { PLAN_TEXT_SIZE = 3 * sizeof(struct counter_plan) };

/* As a word for an environment variable. `word` has room for PLAN_TEXT_SIZE. */
void counter_plan_encode(const struct counter_plan *plan, char *word);

/* Into a plan that is all zero. False if the word is not a plan of this Stave's. Signal-safe. */
bool counter_plan_decode(struct counter_plan *plan, const char *word);
