/* Runs a helper from inside the measured program, which gets no SIGCHLD for it and whose wait finds
 * no stranger. No allocation. The caller blocks signals. */
#pragma once

/* Returns when the helper has ended or could not start. `input` becomes its standard input, unless
 * it is -1. */
void unseen_run(const char *const *words, const char *const *environment, int input);
