/* The variables through which `stave run` tells the runtime where and how to record. */
#pragma once

#define STORE_ENV_PREFIX "STAVE_RUN_"
#define STORE_ENV_DIRECTORY STORE_ENV_PREFIX "DIRECTORY"
#define STORE_ENV_LAUNCH_PID STORE_ENV_PREFIX "PID"
#define STORE_ENV_CLOCK STORE_ENV_PREFIX "CLOCK"         /* an enum store_clock */
#define STORE_ENV_SAMPLE_HZ STORE_ENV_PREFIX "SAMPLE_HZ" /* 0: off */
#define STORE_ENV_BUDGET STORE_ENV_PREFIX "BUDGET"       /* millionths of the run time; 0: off */
#define STORE_ENV_PLANS STORE_ENV_PREFIX "PLANS"     /* a directory, as store/plan.h describes */
#define STORE_ENV_PLANNER STORE_ENV_PREFIX "PLANNER" /* the program that adds to it */
