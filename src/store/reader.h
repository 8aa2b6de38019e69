/* Reads a data file, which may be damaged or still being written. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "store/format.h"

struct store_span {
    const struct store_chunk *chunk;
    uint32_t stream, sequence, size;
    struct store_anchor anchor;
};

struct store_reader {
    char *path;
    const char *bytes;
    size_t size;
    struct store_header header;
    bool salvage;
    size_t visited;                 /* bytes of chunks, since their pages were last let go */
    struct error *damage;           /* the first that was passed over in order to salvage */
    ARRAY(struct store_span) spans; /* by stream, then in order of writing */
};

/* With `salvage`, damage ends the stream that it is in, and is noted instead of returned. */
MUST_USE struct error *store_reader_open(struct store_reader *reader, const char *path,
                                         bool salvage);
void store_reader_close(struct store_reader *reader);

/* Lets go of the pages that were read. They come back when they are read again. */
void store_release_pages(struct store_reader *reader);

/* The kernel maps pages all round each one that is read, and they would stay resident. Whoever
 * reads records all over the file says so, and the pages are let go now and then. */
void store_note_visit(struct store_reader *reader, size_t size);

/* Walks the records of one stream. Copy it to walk them again. */
struct store_cursor {
    struct store_reader *reader;
    size_t span, end_span;
    uint32_t stream, position;
    struct error *error; /* why the walk ended early; the caller takes it */
};

struct store_record {
    enum store_type type;
    const void *data; /* its fixed part, strings and arrays are within `size` */
    size_t size;
    uint64_t address; /* that it had for its writer */
};

/* Moves to the next stream. Start with a cursor that is zero but for `reader`. */
bool store_next_stream(struct store_cursor *cursor);

/* Skips padding and unknown types. False at the stream's end, or with cursor->error set. */
bool store_next_record(struct store_cursor *cursor, struct store_record *record);

/* Ends the walk because the record at `data` makes no sense. */
void store_reject(struct store_cursor *cursor, const void *data, const char *reason);

/* The second of a record's two strings. */
const char *store_second_string(const char *text);

/* Whether this is the file that marks a run directory. */
bool store_is_job_file(const char *path);

/* Whether this is any of the files of a run. */
bool store_is_run_file(const char *path);
