/* Stave's own files, found relative to the running command. */
#pragma once

#include "base/error.h"

#define INSTALLED_COMMAND "bin/stave"
#define INSTALLED_RUNTIME_STEM "lib/stave/libstave-runtime"
#define INSTALLED_RUNTIME INSTALLED_RUNTIME_STEM ".so"
#define INSTALLED_AGENT "lib/stave/stave-agent"
#define INSTALLED_COPIER "lib/stave/stave-copier"
#define INSTALLED_FEEDER "lib/stave/stave-feeder"
#define INSTALLED_HOOKS_SOURCE "lib/stave/hooks.s"
#define INSTALLED_HOOKS_HEADER "lib/stave/hooks.h"
#define INSTALLED_STUBS "lib/libstave.a"
#define INSTALLED_LIBRARIES "lib"
#define INSTALLED_INCLUDES "include"
#define INSTALLED_FORTRAN_MODULE "include/stave/stave.mod"

/* How many folders below the prefix the running command lies. It starts as 1, for bin. */
extern int installation_depth;

/* The absolute path of an installed file, which the caller frees. */
MUST_USE struct error *installed_path(const char *relative, char **path);
