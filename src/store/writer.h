/* Writes a data file through shared mappings, so that what was written survives the writer.
 *
 * Any number of processes may write one file. Nothing here allocates, locks, keeps a descriptor or
 * changes errno, so it is safe in the measured program and in its signal handlers. A forked child
 * inherits none of the mappings. */
#pragma once

#include "base/text.h"
#include "store/format.h"

#include <limits.h>

struct store_file {
    struct store_header *header;
    uint64_t inode;  /* a file that took this one's name is never written */
    uint64_t copier; /* its name, if this is a stage; see staging.h */
    uint32_t seat;
    char path[PATH_MAX];
};

/* A chunk ends with the address of the one before, for store_stream_close. */
enum { STORE_CHUNK_TRAILER = sizeof(struct store_chunk *) };
/* In a stage, this takes that address's place when the writer has left the chunk. */
#define STORE_CHUNK_LEFT UINT64_MAX

/* Owned by one writer at a time. */
struct store_stream {
    const struct store_file *file;
    struct store_chunk *chunk;
    uint32_t id;
    int error; /* an errno; once set, the stream takes no new chunk */
};

/* Open or create a file, or this node's file in a run directory. `clock` is a wish that counts only
 * for a new file. The path must stay valid after a chdir. They return 0 or an errno. */
int store_file_open(struct store_file *file, const char *path, enum store_clock clock);
int store_file_open_node(struct store_file *file, const char *directory, enum store_clock clock);
/* The same for a file that has its header, is open as `fd` and has its path in `file`. */
int store_file_adopt(struct store_file *file, long fd);
void store_file_close(struct store_file *file);

/* Adds the path of this node's file. `number` is 0, or counts the files that are copied. */
void store_node_path(struct text *text, const char *directory, unsigned number);
/* The length of the host's name at the start of such a file's; 0 for any other file. */
size_t store_host_length(const char *name);

/* What a stage may still grow by, as far as its copier knows. */
static inline uint64_t store_stage_free_bytes(const struct store_file *file)
{
    uint64_t room = OBSERVE(file->header->copy.room);
    uint64_t size = STORE_PAGE + OBSERVE(file->header->claimed);
    return room - MIN(room, size);
}

/* A descriptor that the caller closes at once, or -errno. */
long store_file_reopen(const struct store_file *file);

/* Maps a part of a chunk that exists already. Null on failure. */
void *store_file_map(const struct store_file *file, uint64_t offset, size_t size);

void store_stream_open(struct store_stream *stream, const struct store_file *file);

/* Makes sure that `size` more bytes fit without asking the file system again. */
bool store_stream_reserve(struct store_stream *stream, size_t size);

/* Starts a zeroed record, or returns null if there is no room. Readers see it after store_commit.
 * It stays mapped, and may be updated in place. Nodes and locations start on a cache line. */
void *store_begin(struct store_stream *stream, enum store_type type, size_t size);
void store_commit(struct store_stream *stream, const void *record);

/* Appends a record that starts as `fixed`, whose head is ignored, and ends in two strings. */
bool store_append_text(struct store_stream *stream, enum store_type type, const void *fixed,
                       size_t fixed_size, const char *first, const char *second);
bool store_append_fact(struct store_stream *stream, const char *name, const char *value);
/* Appends one "argument" fact, with any secret hidden. `previous` is the argument before, or "". */
bool store_append_argument(struct store_stream *stream, const char *previous, const char *word);
bool store_append_anchor(struct store_stream *stream);

/* Where a record of the stream's newest chunk lies in the file. */
uint64_t store_offset(const struct store_stream *stream, const void *record);

/* Unmaps all the stream's chunks. */
void store_stream_close(struct store_stream *stream);
