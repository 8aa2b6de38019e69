/* What the unit tests share: cmocka, and a scratch run directory with an open data file. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "store/reader.h"
#include "store/writer.h"

struct scratch {
    char *directory;
    struct store_file file; /* on the monotonic clock, so a tick is a nanosecond */
    struct store_reader reader;
};

int scratch_create(void **state);
int scratch_remove(void **state);
#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, scratch_create, scratch_remove)

/* Opens the file for reading. The cursor stands before the first stream. */
struct store_cursor scratch_read(struct scratch *scratch);

/* Appends a copy of a record, whose head is ignored. Returns the stored one. */
void *append_record(struct store_stream *stream, enum store_type type, const void *record,
                    size_t size);

void assert_no_error(struct error *error);

/* The same sequence on every run. */
uint64_t next_random(uint64_t *seed);
