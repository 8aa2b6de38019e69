/* A channel's stream: samples or events of one location, which may have a writer of their own. */
#pragma once

#include "store/layout/file.h"

struct store_channel {
    uint32_t head;
    uint32_t location;
    uint64_t lost; /* samples or events that found no room */
};

enum store_sample_flag {
    STORE_SAMPLE_COMPLETE = 1, /* unwound to the function of its node, or to the thread's root */
    STORE_SAMPLE_IN_CALL = 2,  /* inside a measured library call, and not unwound */
    STORE_SAMPLE_INNERMOST = 0x100, /* of a counter: only the interrupted instruction is known */
};

struct store_sample {
    uint32_t head;
    uint32_t node;
    uint64_t ticks;
    uint64_t weight; /* since the sample before: nanoseconds of CPU time, or events of `metric` */
    uint32_t metric; /* 0: CPU time */
    uint16_t flags;
    uint16_t depth;
    uint64_t places[]; /* the interrupted instruction plus 1, then return addresses outwards */
};

/* A block of trace events that decodes by itself; store/events.h has the encoding. */
struct store_events {
    uint32_t head;
    uint32_t sequence; /* among the location's blocks */
    union {
        struct {
            uint32_t used, count; /* bytes and events */
        };
        uint64_t published; /* both, stored after each event */
    };
    uint64_t first; /* the tick that the first event counts from */
    uint64_t last;  /* no event is later; 0 while the block is open */
    uint32_t depth;
    uint32_t stack[]; /* the nodes open at `first`, outermost first; the events follow */
};
