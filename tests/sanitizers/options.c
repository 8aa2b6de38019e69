/* Linked into each sanitized program, so that its reports reach one folder whatever becomes of its
 * environment and its standard error. Measured programs that bring a sanitizer are not affected. */
#include "base/compiler.h"
#include "reports.h"

#include <stdlib.h>

#define LOG "log_path='" STAVE_REPORTS "/report':log_exe_name=1"

/* NOLINTBEGIN(bugprone-reserved-identifier) */

EXPORT const char *__asan_default_options(void)
{
    return LOG ":handle_abort=1:verify_asan_link_order=0:print_suppressions=0";
}

/* Beside AddressSanitizer, GCC's UBSan writes only to standard error. The abort is logged. */
EXPORT const char *__ubsan_default_options(void)
{
    return "abort_on_error=1";
}

/* After a failure, these two cannot be made to free everything. */
EXPORT const char *__lsan_default_suppressions(void)
{
    return "leak:libopen-trace-format2\nleak:libotf2\nleak:libarchive\n";
}

/* The analysers' MPI library leaks, from modules that are gone by the time of the check. */
EXPORT int __lsan_is_turned_off(void)
{
    return getenv("OMPI_COMM_WORLD_RANK") || getenv("PMI_RANK");
}

EXPORT const char *__tsan_default_options(void)
{
    return LOG;
}

/* NOLINTEND(bugprone-reserved-identifier) */
