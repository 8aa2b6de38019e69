/* Switches off the probes of functions that the filter excludes or the budget retires.
 *
 * The entry goes first, from its own hook. The function's returns then find no frame to close, and
 * each is switched off when it is caught at that. `key` is the key of the function's nodes. */
#pragma once

#include "adapters/compiler/sites.h"

/* True if the function is not to be entered. */
bool retire_if_excluded(uint64_t key, uintptr_t site, enum site_kind kind);

/* After the slow path has entered the function. */
void retire_if_due(uint64_t key, uintptr_t site, enum site_kind kind, int64_t slot);

/* After any entry: another thread may have switched the site off while this one was in the hook. */
void retire_late_entry(uint64_t key, uintptr_t site, enum site_kind kind, int64_t slot);

/* After a return that closed no frame. An exit that was a tail call has site 0. */
void retire_return(uintptr_t site, int64_t slot);
void retire_body_exit(uintptr_t function, uintptr_t site, int64_t slot);
