/* Facts about processes, from /proc. No allocation; signal-safe. */
#pragma once

#include "base/compiler.h"

struct proc_status {
    int parent;
    bool zombie;
    uint64_t birth; /* with the pid, tells a process from a later one of the same number */
};

/* False if there is no such process. */
bool proc_status(int pid, struct proc_status *status);

/* Reads /proc/PID/NAME as text_read_file does. */
size_t proc_read(int pid, const char *name, char *buffer, size_t capacity);
