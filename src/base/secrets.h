/* Keeps passwords and keys out of a run, since runs get mailed around. No allocation. */
#pragma once

#include "base/compiler.h"

#define SECRET_PLACEHOLDER "(hidden)"

/* How many leading bytes of a command-line word or NAME=value setting may be stored. `previous` is
 * the word before it, or "". The caller puts SECRET_PLACEHOLDER in place of the rest. Names give a
 * secret away, and so do the values of this process's variables that have such names. */
size_t secret_safe_length(const char *previous, const char *word);
