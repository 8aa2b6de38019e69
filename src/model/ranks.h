/* Sets of ranks, written like 0,2-5. All zero is empty. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

struct rank_span {
    int first, last;
};

struct rank_set {
    ARRAY(struct rank_span) spans; /* ascending, and apart */
};

/* Quickest in ascending order. */
void rank_set_add(struct rank_set *set, int first, int last);
bool rank_set_has(const struct rank_set *set, int rank);
size_t rank_set_size(const struct rank_set *set);
void rank_set_free(struct rank_set *set);
#define AUTO_RANK_SET CLEANUP(rank_set_free) struct rank_set

MUST_USE struct error *rank_set_parse(struct rank_set *set, const char *text);

/* As "rank 3" or "ranks 0,2-5"; a longer list than `width` is cut. The caller frees the result. */
char *rank_set_text(const struct rank_set *set, size_t width);
