#include "base/text.h"

#include "base/syscall.h"

struct text text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.start = buffer, .capacity = capacity};
}

void text_add(struct text *text, const char *string)
{
    while (*string && text->length + 1 < text->capacity)
        text->start[text->length++] = *string++;
    text->start[text->length] = '\0';
}

void text_add_number(struct text *text, uint64_t number, unsigned base)
{
    char digits[24];
    char *first = &digits[sizeof digits - 1];
    *first = '\0';
    do {
        *--first = "0123456789abcdef"[number % base];
        number /= base;
    } while (number);
    text_add(text, first);
}

uint64_t text_take_number(const char **cursor, unsigned base)
{
    for (uint64_t number = 0;; ++*cursor) {
        char c = **cursor;
        if (c >= '0' && c <= '9')
            number = number * base + (uint64_t)(c - '0');
        else if (base == 16 && c >= 'a' && c <= 'f')
            number = number * base + (uint64_t)(c - 'a' + 10);
        else
            return number;
    }
}

const char *text_after(const char *string, const char *prefix)
{
    while (*prefix)
        if (*string++ != *prefix++)
            return NULL;
    return string;
}

const char *text_base_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

const char *text_variable(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++) {
        const char *rest = text_after(*environment, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

size_t text_read_file(const char *path, char *buffer, size_t capacity)
{
    size_t length = 0;
    long fd = sys_open(path, O_RDONLY);
    if (fd >= 0) {
        long got;
        while ((got = SYS(read, fd, buffer + length, capacity - 1 - length)) > 0)
            length += (size_t)got;
        SYS(close, fd);
    }
    buffer[length] = '\0';
    return length;
}
