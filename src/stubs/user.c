/* The user API for C, C++ and Fortran. It does nothing unless the runtime is there. */
#include "stave/stave.h"
#include "stubs/abi.h"

#include <string.h>

/* Inlined, so that the slot is that of the program's call. The barrier rules out a tail call. */
#define FORWARD(entry, ...)                             \
    do {                                                \
        if (RUNTIME)                                    \
            RUNTIME->entry(RETURN_SLOT(), __VA_ARGS__); \
        __asm__ volatile("");                           \
    } while (0)

static size_t length_of(const char *name)
{
    return name ? strlen(name) : 0;
}

void stave_region_begin_at(const char *name, const char *file, int line)
{
    FORWARD(region_begin, name, length_of(name), 0, file, line);
}

void stave_region_end(const char *name)
{
    FORWARD(region_end, name, length_of(name));
}

void stave_phase_begin_at(const char *name, const char *file, int line)
{
    FORWARD(region_begin, name, length_of(name), 1, file, line);
}

void stave_phase_end(const char *name)
{
    FORWARD(region_end, name, length_of(name));
}

void(stave_value)(const char *name, double value)
{
    FORWARD(value, name, length_of(name), &value);
}

void stave_recording_on(void)
{
    if (RUNTIME)
        RUNTIME->set_recording(1);
}

void stave_recording_off(void)
{
    if (RUNTIME)
        RUNTIME->set_recording(0);
}

int stave_is_recording(void)
{
    return RUNTIME && RUNTIME->is_recording();
}

/* Fortran passes a string's length last, and pads the string with blanks. Older compilers pass an
 * int, so only the low half counts. */
static size_t trimmed(const char *name, int length)
{
    while (length > 0 && name[length - 1] == ' ')
        length--;
    return length > 0 ? (size_t)length : 0;
}

void stave_region_begin_(const char *name, int length)
{
    FORWARD(region_begin, name, trimmed(name, length), 0, NULL, 0);
}

void stave_region_end_(const char *name, int length)
{
    FORWARD(region_end, name, trimmed(name, length));
}

void stave_phase_begin_(const char *name, int length)
{
    FORWARD(region_begin, name, trimmed(name, length), 1, NULL, 0);
}

void stave_phase_end_(const char *name, int length)
{
    FORWARD(region_end, name, trimmed(name, length));
}

void stave_value_(const char *name, const double *value, int length)
{
    FORWARD(value, name, trimmed(name, length), value);
}

void stave_recording_on_(void)
{
    stave_recording_on();
}

void stave_recording_off_(void)
{
    stave_recording_off();
}

int stave_is_recording_(void)
{
    return stave_is_recording();
}
