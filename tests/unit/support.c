#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int scratch_create(void **state)
{
    struct scratch *scratch = *state = allocate(1, sizeof *scratch);
    const char *parent = getenv("TMPDIR");
    scratch->directory = format_string("%s/stave-unit-XXXXXX", parent ? parent : "/tmp");
    return !mkdtemp(scratch->directory) ||
           store_file_open_node(&scratch->file, scratch->directory, STORE_CLOCK_MONOTONIC);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int scratch_remove(void **state)
{
    AUTO_FREE struct scratch *scratch = *state;
    AUTO_FREE char *directory = scratch->directory;
    store_reader_close(&scratch->reader);
    store_file_close(&scratch->file);
    return nftw(directory, remove_entry, 2, FTW_DEPTH);
}

struct store_cursor scratch_read(struct scratch *scratch)
{
    store_reader_close(&scratch->reader);
    assert_no_error(store_reader_open(&scratch->reader, scratch->file.path, false));
    return (struct store_cursor){&scratch->reader};
}

void *append_record(struct store_stream *stream, enum store_type type, const void *record,
                    size_t size)
{
    const size_t head = sizeof(uint32_t);
    char *stored = store_begin(stream, type, size);
    assert_non_null(stored);
    memcpy(stored + head, (const char *)record + head, size - head);
    store_commit(stream, stored);
    return stored;
}

void assert_no_error(struct error *error)
{
    if (error)
        fail_msg("%s", error->message);
}

uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * HASH_MULTIPLIER + 1;
    return *seed ^ *seed >> 32;
}
