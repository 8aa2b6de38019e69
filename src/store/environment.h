/* The variables through which `stave run` tells the runtime where and how to record. */
#pragma once

#define STORE_ENV_PREFIX "STAVE_RUN_"
#define STORE_ENV_DIRECTORY STORE_ENV_PREFIX "DIRECTORY"
#define STORE_ENV_LAUNCH_PID STORE_ENV_PREFIX "PID"
#define STORE_ENV_CLOCK STORE_ENV_PREFIX "CLOCK"         /* an enum store_clock */
#define STORE_ENV_SAMPLE_HZ STORE_ENV_PREFIX "SAMPLE_HZ" /* 0: off */
#define STORE_ENV_BUDGET STORE_ENV_PREFIX "BUDGET"       /* millionths of the run time; 0: off */
#define STORE_ENV_TRACE_LIMIT STORE_ENV_PREFIX "TRACE_LIMIT" /* bytes on a node; 0: no trace */
#define STORE_ENV_TRACE_KEEP STORE_ENV_PREFIX "TRACE_KEEP"   /* an enum store_trace_keep */
#define STORE_ENV_TRACE_SPARES_HALF STORE_ENV_PREFIX "TRACE_SPARES_HALF" /* of the free disk */
#define STORE_ENV_COUNTERS STORE_ENV_PREFIX "COUNTERS"         /* as counters/plan.h encodes them */
#define STORE_ENV_MEMORY_EXACT STORE_ENV_PREFIX "MEMORY_EXACT" /* 1: no block is passed over */
#define STORE_ENV_GPU STORE_ENV_PREFIX "GPU"                   /* 1: CUDA is measured */
#define STORE_ENV_CUPTI STORE_ENV_PREFIX "CUPTI"               /* the library that --cupti names */
#define STORE_ENV_PYTHON STORE_ENV_PREFIX "PYTHON"             /* 1: Python's functions are */
#define STORE_ENV_PLANS STORE_ENV_PREFIX "PLANS"     /* a directory, as store/plan.h describes */
#define STORE_ENV_PLANNER STORE_ENV_PREFIX "PLANNER" /* the program that adds to it */
#define STORE_ENV_SOURCES STORE_ENV_PREFIX "SOURCES" /* plug-ins: a line of PATH:ARGUMENTS each */
#define STORE_ENV_STAGING STORE_ENV_PREFIX "STAGING" /* an enum store_staging */
#define STORE_ENV_COPIER STORE_ENV_PREFIX "COPIER"   /* the program; unset: no staging */
#define STORE_ENV_RANKS STORE_ENV_PREFIX "RANKS"     /* to measure, as 0-0,2-5; unset: all */
