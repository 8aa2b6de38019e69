/* Measuring one command: from the settings of `stave run` to the command's end. */
#pragma once

#include "cli/counting.h"
#include "cli/injection.h"
#include "cli/run_directory.h"
#include "cli/selection.h"
#include "model/series/parameters.h"

struct run_settings {
    const char *output, *sample, *budget, *filter, *trace_limit, *cupti, *ranks;
    struct option_list probes, counters, parameters, sources, consumers;
    int clock, staging, trace_keep; /* the last is -1 if it was not given */
    bool trace, quiet;
    bool io, memory, memory_exact, gpu, python;
    /* No option sets these. Either may be null. */
    const char *program;     /* the file to run, where the command's first word does not name it */
    const char *base_filter; /* its rules come before those of `filter` */
};

struct measurement {
    const struct run_settings *settings;
    struct parameters parameters;
    struct selection selection;
    struct counting counting;
    struct injection injection;
    char *copier;
};

/* Checks the settings, and puts them into this process's environment. */
MUST_USE struct error *measurement_prepare(struct measurement *measurement,
                                           const struct run_settings *settings);

/* Returns when the command has ended. An error means that it never started. */
MUST_USE struct error *measurement_run(struct measurement *measurement, char **words,
                                       const struct run_directory *directory, int *wait_status);

void measurement_free(struct measurement *measurement);
#define AUTO_MEASUREMENT CLEANUP(measurement_free) struct measurement
