/* The names file: one stream of resolved places. */
#pragma once

#include "store/layout/file.h"

/* A return address has one for its function, then one for each function inlined there. */
struct store_name {
    uint32_t head;
    uint32_t line;   /* in this function */
    uint64_t module; /* a hash of its identity */
    uint64_t offset;
    uint16_t use;   /* 0: a function's own address; 1: a return address */
    uint16_t flags; /* 1: not shown, as an outlined parallel body or a stub */
    uint32_t declared_line;
    char text[]; /* function, then source file; both terminated */
};
