#include "base/buffer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void buffer_add(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int measured = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = (size_t)MAX(measured, 0) + 1;
    buffer->text = array_grown(buffer->text, &buffer->capacity, buffer->length + size, 1);
    va_start(arguments, format);
    vsnprintf(buffer->text + buffer->length, size, format, arguments);
    va_end(arguments);
    buffer->length += size - 1;
}

void buffer_add_word(struct buffer *buffer, const char *word)
{
    bool plain = *word;
    for (const char *at = word; *at; at++)
        plain &= isalnum((unsigned char)*at) || strchr("%+,-./:=@_", *at);
    buffer_add(buffer, "%s%s", buffer->length ? " " : "", plain ? word : "'");
    if (plain)
        return;
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
        buffer_add(buffer, "%.*s'\\''", (int)(quote - word), word);
    buffer_add(buffer, "%s'", word);
}
