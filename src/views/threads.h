/* What the report says about threads. */
#pragma once

#include "views/json.h"
#include "views/report.h"

/* Its part of the first screen; nothing for a run without threads. */
void threads_summary(const struct report *report, const struct screen *screen);
void threads_table(const struct report *report, struct table *table);
/* Adds keys to the report's top-level object. */
void threads_json(const struct report *report, json out);
