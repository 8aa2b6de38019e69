/* An imaginary node's file. Times are true nanoseconds from the run's start; the node's clock may
 * show others. */
#pragma once

#include "base/error.h"
#include "store/writer.h"

#define FIRST_TICK UINT64_C(1000000000000)

struct node {
    struct store_file file;
    int64_t offset_ns;
    double drift;
};

MUST_USE struct error *make_run_directory(const char *directory);

MUST_USE struct error *node_open(struct node *node, const char *directory, long number);
void node_add_launch(const struct node *node, int64_t end, int wait_status);

uint64_t ticks_at(const struct node *node, int64_t time);

/* Takes what store_begin or its like returned. It ends the command if that is null, and gives the
 * chunk the node's clocks in the place of this machine's. */
void *stamped(const struct node *node, struct store_stream *stream, void *record);

/* `fields` may be shorter than the record, and its head is ignored. */
void *append(const struct node *node, struct store_stream *stream, enum store_type type,
             const void *fields, size_t fields_size, size_t size);
#define APPEND(node, stream, type, record, extra) \
    append(node, stream, type, &(record), sizeof(record), sizeof(record) + (extra))
