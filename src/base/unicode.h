/* Users' text, made safe to store and to show. Needs a UTF-8 LC_CTYPE, which main sets. */
#pragma once

#include "base/compiler.h"

/* A copy in which each byte that is not valid UTF-8 is written as \xNN. The caller frees it. */
char *unicode_repaired(const char *text);

/* The same, and also for whatever a terminal would obey instead of printing. */
char *unicode_printable(const char *text);

/* These take printable text. */
size_t unicode_width(const char *text);
/* How many leading bytes fit in so many columns. */
size_t unicode_fitting(const char *text, size_t columns);
