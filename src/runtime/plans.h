/* The rules and plans of store/plan.h, read into the process. Signal-safe; keeps errno. */
#pragma once

#include "store/plan.h"
#include "store/rules.h"

/* Null if the run has neither --filter nor --probe. */
const struct rules *rt_rules(void);

/* Tells `stave run` which rules have matched; `matched` has a byte for each. */
void rt_rules_note_matches(const uint8_t *matched, size_t count);

struct rt_plan {
    const struct rt_plan *next;
    const struct plan *plan; /* null if there is none to be had, which has been reported */
    const struct store_module *module;
};

/* For the module at this address, or null if there is none. The first call for a module may wait
 * for the planner; later ones take no lock. The process must be attached. */
const struct rt_plan *rt_plan_at(uintptr_t address);

/* Adds a problem that names the module: before, its path, after. */
void rt_plan_problem(const struct rt_plan *plan, const char *before, const char *after);
