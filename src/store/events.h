/* The encoding of trace events inside a store_events block.
 *
 * An event starts with the number (ticks since the event before) << 2 | form. Numbers take seven
 * bits a byte, lowest first. Leaving needs nothing more, nor does entering the expected node, so
 * both take two bytes for gaps under 4096 ticks. Other events carry a kind and counted fields, so
 * that a reader can skip kinds it does not know. */
#pragma once

#include "store/writer.h"

enum store_event_kind {
    STORE_EVENT_ENTER, /* node */
    STORE_EVENT_LEAVE,
    STORE_EVENT_SEND,              /* communicator, peer, tag, bytes, request or 0 */
    STORE_EVENT_RECEIVE,           /* communicator, peer, tag, bytes, request or 0 */
    STORE_EVENT_REQUEST_POSTED,    /* request */
    STORE_EVENT_REQUEST_DONE,      /* request */
    STORE_EVENT_REQUEST_CANCELLED, /* request */
    STORE_EVENT_COLLECTIVE,        /* communicator, root + 2, bytes sent, received, request or 0 */
    STORE_EVENT_ONE_SIDED,         /* window, target, bytes put, bytes got, request or 0 */
    STORE_EVENT_WINDOW,            /* window, communicator */
    STORE_EVENT_FILE,              /* file, bytes read, bytes written, request or 0 */
    STORE_EVENT_FORK,              /* team, threads */
    STORE_EVENT_JOIN,              /* team */
    STORE_EVENT_TEAM_BEGIN,        /* team, thread number */
    STORE_EVENT_TEAM_END,          /* team */
    STORE_EVENT_TASK_CREATE,       /* task */
    STORE_EVENT_TASK_SWITCH,       /* task, the node that is then open */
    STORE_EVENT_TASK_END,          /* task */
    STORE_EVENT_ACQUIRE,           /* lock, order of acquisition */
    STORE_EVENT_RELEASE,           /* lock, order of acquisition */
    STORE_EVENT_METRIC,            /* metric, value */
    STORE_EVENT_DEVICE_LAUNCH,     /* correlation, the stream's location */
    STORE_EVENT_DEVICE_WORK,       /* correlation, bytes */
    STORE_EVENT_KIND_END
};

enum { STORE_EVENT_FIELDS = 7, STORE_EVENT_PREDICTIONS = 256 };

struct store_event {
    uint64_t ticks;
    uint32_t kind;
    uint32_t field_count;
    uint64_t fields[STORE_EVENT_FIELDS];
};

/* What both ends of the encoding remember. Each block starts afresh. */
struct store_event_state {
    uint64_t ticks;
    uint32_t node;                                             /* entered last */
    uint32_t next_node[STORE_EVENT_PREDICTIONS];               /* what followed a node before */
    uint64_t fields[STORE_EVENT_KIND_END][STORE_EVENT_FIELDS]; /* of each kind's last event */
};

struct store_event_writer {
    struct store_events *block;
    uint8_t *start, *end;
    struct store_event_state state;
};

/* Closes any open block and starts one of `size` bytes at `ticks`. False if there is no room. */
bool store_events_open(struct store_event_writer *writer, struct store_stream *stream, size_t size,
                       uint64_t ticks, uint64_t task, const uint32_t *stack, uint32_t depth);

/* False if the block is full. Events come in time order, with kinds below STORE_EVENT_KIND_END. */
bool store_events_add(struct store_event_writer *writer, const struct store_event *event);

struct store_event_reader {
    const uint8_t *at, *end;
    bool damaged;
    struct store_event_state state;
};

void store_events_read(struct store_event_reader *reader, const struct store_events *block);

/* False at the end of the published events, or with `damaged` set. */
bool store_events_next(struct store_event_reader *reader, struct store_event *event);
