/* Finds the code that holds the difference between a busy rank and an idle one. */
#pragma once

#include "model/run.h"

struct cause {
    uint32_t path; /* ROOT_PATH if nothing stands out */
    double busy_s, idle_s;
};

/* Over the whole run. */
struct cause cause_in_totals(const struct run *run, const struct location *busy,
                             const struct location *idle);

/* Within a stretch of the run, from samples. */
struct cause cause_in_period(const struct run *run, const struct location *busy,
                             const struct location *idle, double from_s, double to_s);
