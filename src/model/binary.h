/* Names and source lines from an executable or library, through libdw. */
#pragma once

#include "store/format.h"

struct binary;

/* Null if the file is gone, or is not the one that was measured. */
struct binary *binary_open(const struct store_module *module);
void binary_close(struct binary *binary);

struct source_place {
    char *function; /* the caller frees both; null if unknown */
    char *file;
    unsigned line;
};

/* The function at this address, with the line of the address itself or of the declaration. */
struct source_place binary_look_up(struct binary *binary, uint64_t address, bool declaration);
