/* Turns the user's rules into the plan for one binary, as store/plan.h describes. */
#pragma once

#include "base/error.h"
#include "store/rules.h"

/* Writes the plan into the directory, unless it is there, and notes which rules have matched. Any
 * number of processes may do so at once. A file that is no native binary is passed over. */
MUST_USE struct error *planner_prepare(const char *directory, const struct rules *rules,
                                       const char *binary);

/* Puts a file into the directory in one step. */
MUST_USE struct error *planner_publish(const char *directory, const char *name, const void *content,
                                       size_t size);
