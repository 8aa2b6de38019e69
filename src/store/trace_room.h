/* The room for a node's trace, which its processes share through the file's header.
 *
 * Each block of events has a chunk, and so a stream, to itself. That lets any thread take over the
 * oldest chunk where the latest events are kept. The rules of store/writer.h hold here too. */
#pragma once

#include "store/events.h"

enum { STORE_BLOCK_START = sizeof(struct store_chunk) + sizeof(struct store_channel) };

/* The first process of a node to call this decides. With `spares_half`, the trace also leaves half
 * of the disk space that is free now. */
void store_trace_start(const struct store_file *file, uint64_t limit, enum store_trace_keep keep,
                       bool spares_half);

/* Ends the node's trace at this tick, unless it has ended earlier. `error` is an errno, or 0 for
 * the limit. True for the first caller. */
bool store_trace_stop(const struct store_file *file, int error, uint64_t ticks);

/* Counts bytes against the limit. False, having counted none, if they would exceed it. */
bool store_trace_charge(const struct store_file *file, uint64_t size);

/* Gives up the stream's chunk, whose block is closed, and takes one for a block of the location
 * with at least `least` bytes. Returns the block's size, or 0 with the reason in `stream->error`,
 * as for store_trace_stop. A new stream is zero but for its file. */
size_t store_trace_next_chunk(struct store_stream *stream, uint32_t location, size_t least);

/* Gives up the stream's chunk, if it has one. */
void store_trace_retire_chunk(struct store_stream *stream);

/* Offers a full chunk, whose `next` is 0, to be overwritten. */
void store_trace_queue_chunk(const struct store_file *file, uint64_t offset);
