/* Whether the processes of a launcher are all here for one command. Starting MPI where only some
 * are would never return, and a script or a program inside the launcher inherits its variables. */
#pragma once

#include "model/replay/transport.h"

/* True if a launcher itself started this process, and the same command in its other places on this
 * node. It waits a few seconds for those. */
bool launched_together(void);

/* All processes call it. Whether they were given the same words, on all nodes. */
bool have_same_command(const struct transport *transport);
