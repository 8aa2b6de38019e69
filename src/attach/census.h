/* What /proc tells about other processes, and which of them are to be sampled. */
#pragma once

#include "base/map.h"

typedef ARRAY(int) pid_list;

/* The numbers in /proc/PID/task. The caller frees the items. */
pid_list list_threads(int pid);

/* A file of strings, such as `cmdline`, as a null-terminated array that lives in the arena. */
char **read_words(int pid, const char *name, struct arena *arena);

/* A line of /proc/ID/status, or null. The caller frees it. */
char *read_status(int id, const char *name);

/* The time for which a thread has been ready to run without a CPU. False if it is not known. */
bool read_queued_ns(int pid, int thread_id, uint64_t *queued_ns);

struct census {
    bool whole_user;
    struct map wanted; /* by pid: whether it is, for all that were there at the last count */
};

/* Wants this process's descendants. */
void census_add(struct census *census, int pid);

/* The wanted processes that were not there before. The caller frees the items. */
pid_list census_take(struct census *census);
