/* What the commands that read a run and print about it share. */
#pragma once

#include "base/error.h"

#include <stdio.h>

#define OUTPUT_FORMATS "text|json|csv|html"
enum output_format { FORMAT_UNSET = -1, FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_HTML };

/* A bit for each of the `choices`, which are parted by |, that the list of --view names. */
MUST_USE struct error *views_parse(const char *choices, const char *list, unsigned *views);

/* The format that was given, else the one that the output's name ends in, else text. */
int output_format_of(int given, const char *name);

/* A null name, or "-", is standard output. Refuses a file that holds measurements. One is open
 * at a time, and only output_close puts it in the place of an earlier file: after an error, leave
 * that call out. */
MUST_USE struct error *output_open(const char *name, FILE **out);
MUST_USE struct error *output_close(const char *name, FILE *out);
