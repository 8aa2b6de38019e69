/* Errors of the offline half. Null means success. Each level adds what it alone knows, and main
 * prints the message once. */
#pragma once

#include "base/compiler.h"

struct error {
    char *message;
};

MUST_USE struct error *error_new(const char *format, ...) PRINTF(1, 2)
    __attribute__((returns_nonnull));

/* Puts "context: " before the message. Passes null through. */
MUST_USE struct error *error_wrap(struct error *error, const char *context);

void error_free(struct error *error);

/* Returns the error of `call`, if it has one, from the enclosing function. */
#define TRY(call)                        \
    do {                                 \
        struct error *failure_ = (call); \
        if (failure_)                    \
            return failure_;             \
    } while (0)
