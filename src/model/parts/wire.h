/* Structs, texts and arrays in a parcel, from one process of a command to another. Both run the
 * same program, and they take things out in the order in which they were put in. */
#pragma once

#include "model/replay/transport.h"

#include <string.h>

enum { WIRE_ALIGNMENT = 8 };

static inline void *wire_make_room(struct parcel *out, size_t size)
{
    return parcel_extend(out, ROUND_UP(size, WIRE_ALIGNMENT));
}

static inline void wire_put(struct parcel *out, const void *bytes, size_t size)
{
    void *place = wire_make_room(out, size);
    if (size)
        memcpy(place, bytes, size);
}
#define WIRE_PUT(out, value) wire_put(out, &(value), sizeof(value))

static inline void wire_put_size(struct parcel *out, size_t size)
{
    WIRE_PUT(out, size);
}

/* `text` may be null. */
static inline void wire_put_text(struct parcel *out, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    wire_put_size(out, size);
    wire_put(out, text, size);
}

#define WIRE_PUT_ARRAY(out, array)      \
    (wire_put_size(out, (array).count), \
     wire_put(out, (array).items, (array).count * sizeof *(array).items))

/* What is taken stays in the parcel. */
struct wire {
    char *next;
};

static inline void *wire_take(struct wire *in, size_t size)
{
    char *taken = in->next;
    in->next += ROUND_UP(size, WIRE_ALIGNMENT);
    return taken;
}
#define WIRE_TAKE(in, type) (*(type *)wire_take(in, sizeof(type)))

static inline size_t wire_take_size(struct wire *in)
{
    return WIRE_TAKE(in, size_t);
}

static inline const char *wire_take_text(struct wire *in)
{
    size_t size = wire_take_size(in);
    return size ? wire_take(in, size) : NULL;
}

/* The array must not grow or be freed. */
#define WIRE_TAKE_ARRAY(in, array)       \
    ((array).count = wire_take_size(in), \
     (array).items = wire_take(in, (array).count * sizeof *(array).items))
