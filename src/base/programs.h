/* Programs that exist to start other programs. No allocation. */
#pragma once

#include "base/compiler.h"

enum program_role {
    PROGRAM_OTHER,
    PROGRAM_MPI_LAUNCHER,
    PROGRAM_WRAPPER, /* runs the rest of its command line */
    PROGRAM_HELPER,  /* a shell, or a launcher's daemon */
};

/* Judges by the last part of the path. A suffix, as in mpirun.mpich, does not matter. */
enum program_role program_role(const char *path);
