/* Tells compilers apart, also behind MPI wrappers. */
#pragma once

enum compiler_family { COMPILER_UNUSABLE, COMPILER_GCC, COMPILER_CLANG, COMPILER_OTHER };

/* Runs `compiler --version`. */
enum compiler_family compiler_family(const char *compiler);
