/* Opens and reads a plan's sources, for the calling thread. Both the runtime and the public API use
 * it, so apart from PAPI's sources it is signal-safe, keeps errno and uses no vector register. */
#pragma once

#include "counters/papi.h"
#include "counters/plan.h"

#include <linux/perf_event.h>

#define SCOPE_BIT(scope) (1U << (scope))
enum { ALL_SCOPES = 7, WITH_PAPI = 8 };

/* Of overflows. It follows the event's first page. */
#define RING_BYTES MAX(cpu_page_size(), 8192)

struct source_reading {
    uint64_t count;
    uint64_t enabled_ns, running_ns; /* both 0 for a source that never takes turns */
};

struct open_source {
    struct source_reading now;
    int error; /* the errno that keeps it from counting, or 0 */
    int fd;    /* -1: none */
    uint64_t id;
    uint64_t wrapping; /* the last value of a source that wraps round */
    struct perf_event_mmap_page *page;
    bool has_ring;
    bool leads;                 /* it is read first, and its members with it */
    bool reads_as_group, timed; /* what a read of its descriptor gives */
    uint8_t next_member;        /* an index; 0 ends the list */
    uint8_t members;            /* of a leader, itself included */
};

struct counter_reader {
    const struct counter_plan *plan;
    unsigned scopes;
    unsigned sample_rate; /* 0: no source is sampled */
    /* May move a new descriptor, and returns it or -errno. Null leaves it where it is. */
    long (*place)(long fd);
    struct papi_session papi;
    uint64_t buffer[3 + MOST_SOURCES];
    struct open_source sources[MOST_SOURCES];
};

/* Stands in for perf_event_open if set. */
extern HIDDEN long (*counter_open_hook)(struct perf_event_attr *attributes, int pid, int cpu,
                                        int leader);

/* The first four members must be set. Counting starts at once. */
void counter_reader_open(struct counter_reader *reader);

/* Updates `now` of the sources in these scopes, and of PAPI's only WITH_PAPI. False if one has
 * failed just now. */
bool counter_reader_read(struct counter_reader *reader, unsigned scopes);

/* In a forked child the mappings are gone, and PAPI's state is not its own. */
void counter_reader_close(struct counter_reader *reader, bool is_forked);

/* The first error among a counter's sources, or 0. */
int counter_reader_error(const struct counter_reader *reader, uint32_t counter);

/* The time for which the source, or its twin, has counted. */
static inline uint64_t source_running_ns(const struct counter_reader *reader, uint32_t source)
{
    unsigned twin = reader->plan->sources[source].twin;
    return reader->sources[source].now.running_ns +
           (twin ? reader->sources[twin - 1].now.running_ns : 0);
}

/* The time for which it should have counted and did not. Twins are read a moment apart, so a little
 * counts as none. */
static inline uint64_t source_missed_ns(const struct counter_reader *reader, uint32_t source)
{
    uint64_t enabled = reader->sources[source].now.enabled_ns;
    int64_t missed = (int64_t)(enabled - source_running_ns(reader, source));
    int64_t noise = reader->plan->sources[source].twin ? 200000 + (int64_t)enabled / 200 : 0;
    return missed > noise ? (uint64_t)missed : 0;
}

/* Takes the oldest overflow from a source's ring: the user-mode instruction, and the counts that it
 * stands for. False if there is none. */
bool counter_reader_take_overflow(struct counter_reader *reader, uint32_t source,
                                  uintptr_t *address, uint64_t *counts);
