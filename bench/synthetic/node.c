#include "node.h"

#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define START_UNIX_NS INT64_C(1700000000000000000)

struct error *make_run_directory(const char *directory)
{
    AUTO_FREE char *path = format_string("%s/" STORE_JOB_FILE, directory);
    FILE *job = mkdir(directory, 0777) ? NULL : fopen(path, "we");
    bool written = job && fprintf(job, STORE_JOB_MAGIC "%016x\n", 1) > 0;
    if (job)
        written &= !fclose(job);
    return written ? NULL : error_new("cannot make %s: %s", directory, strerror(errno));
}

uint64_t ticks_at(const struct node *node, int64_t time)
{
    return FIRST_TICK + (uint64_t)(time + (int64_t)(node->drift * (double)time));
}

void *stamped(const struct node *node, struct store_stream *stream, void *record)
{
    if (!record) {
        fprintf(stderr, "stave-synthetic: cannot write %s: %s\n", node->file.path,
                strerror(stream->error));
        exit(2);
    }
    stream->chunk->anchor =
        (struct store_anchor){FIRST_TICK, FIRST_TICK, (uint64_t)(START_UNIX_NS + node->offset_ns)};
    return record;
}

void *append(const struct node *node, struct store_stream *stream, enum store_type type,
             const void *fields, size_t fields_size, size_t size)
{
    uint32_t *record = stamped(node, stream, store_begin(stream, type, size));
    memcpy(record + 1, (const uint32_t *)fields + 1, fields_size - sizeof *record);
    store_commit(stream, record);
    return record;
}

struct error *node_open(struct node *node, const char *directory, long number)
{
    AUTO_FREE char *path = format_string("%s/node%ld" STORE_SUFFIX, directory, number);
    int failure = store_file_open(&node->file, path, STORE_CLOCK_MONOTONIC);
    if (failure)
        return error_new("cannot write %s: %s", path, strerror(failure));
    struct store_header *header = node->file.header;
    memset(header->host, 0, sizeof header->host);
    memset(header->boot_id, 0, sizeof header->boot_id);
    snprintf(header->host, sizeof header->host, "node%ld", number);
    return NULL;
}

void node_add_launch(const struct node *node, int64_t end, int wait_status)
{
    struct store_stream stream;
    store_stream_open(&stream, &node->file);
    struct store_launch launch = {.rank = -1,
                                  .wait_status = wait_status,
                                  .started = FIRST_TICK,
                                  .alive = ticks_at(node, end),
                                  .ended = ticks_at(node, end)};
    APPEND(node, &stream, STORE_LAUNCH, launch, 0);
    store_append_fact(&stream, "version", STAVE_VERSION);
    store_append_argument(&stream, "", "synthetic");
    store_stream_close(&stream);
}
