/* The sorted index of functions in a module's .eh_frame_hdr, which even stripped files have. */
#pragma once

#include "base/compiler.h"

/* Both count from the table's own address. */
struct frame_table_entry {
    int32_t function, description;
};

struct frame_table {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
    struct frame_table_entry entries[];
};

/* The last function that starts at or before `offset`. It may have ended before that. */
static inline bool frame_table_find(const void *bytes, int64_t offset,
                                    struct frame_table_entry *found)
{
    /* All linkers write these encodings: four bytes each, the entries relative to the table. */
    const struct frame_table *table = bytes;
    if (table->version != 1 || (table->pointer_encoding & 7) != 3 || table->count_encoding != 3 ||
        table->entry_encoding != 0x3b)
        return false;
    size_t low = BISECT(i, table->count, table->entries[i].function <= offset);
    if (low)
        *found = table->entries[low - 1];
    return low;
}
