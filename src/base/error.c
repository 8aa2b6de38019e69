#include "base/error.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

struct error *error_new(const char *format, ...)
{
    struct error *error = allocate(1, sizeof *error);
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&error->message, format, arguments) < 0)
        error->message = format_string("out of memory");
    va_end(arguments);
    return error;
}

struct error *error_wrap(struct error *error, const char *context)
{
    if (error) {
        AUTO_FREE char *inner = error->message;
        error->message = format_string("%s: %s", context, inner);
    }
    return error;
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
