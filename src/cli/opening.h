/* Opens a run for `report` or `analyze`, with the help of the command's other processes. */
#pragma once

#include "formats/format.h"
#include "model/replay/transport.h"

/* All processes call it. If the events are wanted and the run may have any, each gets the run.
 * Otherwise the others only help the first to load it, and get null. `analysers` becomes those who
 * are to take part in the analysis. */
MUST_USE struct error *open_together(const char *path, struct read_options options,
                                     const struct transport *transport, struct run **run,
                                     struct transport *analysers);

/* Loads the run again if its trace was left unread, and is small enough for the first screen. */
MUST_USE struct error *reopen_for_glance(struct run **run, bool salvage);
