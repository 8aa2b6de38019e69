/* In a process's stream: its communicators, groups and windows. */
#pragma once

#include "store/layout/file.h"

/* The ranks first, first + stride, ... */
struct store_range {
    int32_t first, count, stride;
};

enum store_origin {
    STORE_COMM_WORLD,
    STORE_COMM_SELF,
    STORE_COMM_DERIVED, /* by all of `parent` together */
    STORE_COMM_LISTED,  /* its members are in `ranges` */
    STORE_COMM_FOREIGN, /* made where Stave could not see it */
    STORE_COMM_SHMEM,   /* a team or an active set; its members are in `ranges` */
};

struct store_communicator {
    uint32_t head;
    uint32_t id;
    uint64_t handle;
    uint32_t origin;
    uint32_t constructor; /* a region, or 0 */
    uint32_t parent;      /* a communicator, or 0 */
    uint32_t index;       /* among the parent's collective constructors */
    int32_t rank, size, remote_size;
    int32_t colour, key, tag;
    uint32_t local_ranges, remote_ranges;
    struct store_range ranges[]; /* world ranks; -1 for a member of another job */
};

/* Follows its communicator's record. */
struct store_topology {
    uint32_t head;
    uint32_t communicator;
    int32_t rank;
    uint32_t dimensions; /* 0 for a graph */
    uint32_t sources;
    /* Each dimension's size; whether each is periodic; the ranks that this one receives from. */
    int32_t values[];
};

/* The name that the program gave a communicator. */
struct store_label {
    uint32_t head;
    uint32_t communicator;
    char text[];
};

struct store_group {
    uint32_t head;
    uint32_t id;
    int32_t size;
    uint32_t range_count;
    struct store_range ranges[];
};

struct store_window {
    uint32_t head;
    uint32_t id;
    uint32_t communicator;
    uint32_t constructor; /* a region */
};
