/* A diagnosis as rows for one location and path, and as metrics of the model. */
#pragma once

#include "analysis/diagnosis.h"

/* Summed over call sites. As in the cells, a quantity does not include its parts. */
struct result_row {
    uint32_t location, path;
    double values[QUANTITY_COUNT];
    size_t next_cell; /* 0 before the first row */
};

/* False after the last row. */
bool results_next(const struct diagnosis *diagnosis, struct result_row *row);

/* Makes each value include its parts, as Scalasca's do. */
void result_nest(struct result_row *row);

/* Gives the run a metric for each quantity but the time, under Scalasca's names. */
void results_add_to_run(const struct diagnosis *diagnosis, struct run *run);
