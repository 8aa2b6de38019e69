/* A string that grows; all zero is empty. */
#pragma once

#include "base/memory.h"

struct buffer {
    char *text; /* null while empty */
    size_t length, capacity;
};
#define AUTO_BUFFER AUTO_FREE struct buffer

void buffer_add(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);

/* Adds a word to a command line, quoted so that a shell reads it back unchanged. */
void buffer_add_word(struct buffer *buffer, const char *word);

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->text ? buffer->text : "";
}
