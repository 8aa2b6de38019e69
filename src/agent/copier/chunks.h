/* The chunks of a stage, as its copier follows them while their writers go on. */
#pragma once

#include "base/memory.h"
#include "store/staging.h"
#include "store/trace_room.h"

/* A chunk may refer to what those of an earlier kind define. */
enum chunk_kind { CHUNK_UNKNOWN, CHUNK_DEFINITIONS, CHUNK_LOCATION, CHUNK_CHANNEL };

struct extent {
    uint64_t from, to;
};

struct staged_chunk {
    uint64_t offset;
    uint32_t size, stream, sequence;
    enum chunk_kind kind;
    /* As it was last read. Of a channel, which only grows, this is the first page alone. */
    char *image;
    /* What the copy lacks: the chunk as a whole, its first page, and a part of the others. */
    bool is_new, has_new_head;
    struct extent body;
    /* Found out before it was last read. */
    bool is_left, is_orphan, is_full;
};

struct staged_stream {
    enum store_type type;
    uint32_t owner; /* a stream; a process has its pid here */
    uint32_t newest_chunk;
};

/* A block of a trace that keeps its latest events. It is copied, and may be overwritten. */
struct parked_chunk {
    uint64_t offset, last;
};

struct stage {
    struct store_file file;
    uint64_t scanned;
    ARRAY(struct extent) gaps; /* before `scanned`, and without a chunk so far */
    ARRAY(struct staged_chunk) chunks;
    ARRAY(struct staged_stream) streams;
    ARRAY(struct parked_chunk) parked;
};

/* Reads the chunks such that what one refers to is in another's image, and sorts them the other way
 * round, which is the order to write them in. Those without an image came too late. */
void stage_read(struct stage *stage);

/* Null unless the chunk's image has a block of a trace. */
const struct store_events *staged_block(const struct staged_chunk *chunk);

/* The copy has all that was read: frees the memory of the chunks that will not change again. */
void stage_release(struct stage *stage);

/* Lets writers overwrite the trace that an earlier copier has left in the file. */
void stage_inherit_ring(struct stage *stage, int fd);
