/* Text in a caller's buffer, for code that may not allocate or use stdio. Signal-safe. */
#pragma once

#include "base/compiler.h"

/* Always terminated; what does not fit is dropped. */
struct text {
    char *start;
    size_t length, capacity;
};

struct text text_in(char *buffer, size_t capacity);
void text_add(struct text *text, const char *string);
void text_add_number(struct text *text, uint64_t number, unsigned base);

/* Reads digits in base 10 or lower-case 16, and moves *cursor past them. */
uint64_t text_take_number(const char **cursor, unsigned base);

/* The rest of `string` after `prefix`, or null if it starts otherwise. */
const char *text_after(const char *string, const char *prefix);
const char *text_base_name(const char *path);

/* The value of `name` in a list of NAME=value strings, or null. */
const char *text_variable(char *const *environment, const char *name);

/* Reads up to capacity - 1 bytes and terminates them. Returns their number, 0 on failure. */
size_t text_read_file(const char *path, char *buffer, size_t capacity);
