/* Reads a location's rows and values, whether it owns them or they lie condensed in its run's
 * depot. Whatever a report uses reads them this way. */
#pragma once

#include "model/run.h"

/* Rows differ from rank to rank mostly in these fields. The rest is in a shape, which is a whole
 * row that many share. A shape's shortest and longest visit are the extremes of all its rows, so
 * only their totals are right. Values are alike. */
struct __attribute__((packed, aligned(4))) brief_row {
    double exclusive_s;
    float off_cpu_s;
    uint32_t visits; /* to be added to the shape's */
    uint32_t shape;
};

struct brief_value {
    double sum;
    uint32_t count, shape;
};

/* The arrays of some locations. */
struct depot_block {
    struct depot *depot;
    char *bytes;
    size_t size;
    struct row *row_shapes;
    struct value *value_shapes;
    bool is_mapped, is_resident;
};

void depot_note_visit(struct depot_block *block);

/* Comes before reading any other array of a location, in a pass over all. */
static inline void location_note_visit(const struct location *location)
{
    if (location->block && !location->block->is_resident)
        depot_note_visit(location->block);
}

struct row_cursor {
    struct row row;
    const struct location *location;
    size_t next;
};

ALWAYS_INLINE const struct row *row_after(const struct row *current)
{
    struct row_cursor *cursor = (struct row_cursor *)current;
    const struct location *location = cursor->location;
    size_t index = cursor->next++;
    if (index >= location->rows.count)
        return NULL;
    if (!location->block) {
        cursor->row = location->rows.items[index];
        return current;
    }
    const struct brief_row *brief = &location->brief_rows[index];
    cursor->row = location->block->row_shapes[brief->shape];
    cursor->row.exclusive_s = brief->exclusive_s;
    cursor->row.off_cpu_s = brief->off_cpu_s;
    cursor->row.visits += brief->visits;
    return current;
}

struct value_cursor {
    struct value value;
    const struct location *location;
    size_t next;
};

ALWAYS_INLINE const struct value *value_after(const struct value *current)
{
    struct value_cursor *cursor = (struct value_cursor *)current;
    const struct location *location = cursor->location;
    size_t index = cursor->next++;
    if (index >= location->values.count)
        return NULL;
    if (!location->block) {
        cursor->value = location->values.items[index];
        return current;
    }
    const struct brief_value *brief = &location->brief_values[index];
    cursor->value = location->block->value_shapes[brief->shape];
    cursor->value.sum = brief->sum;
    cursor->value.count += brief->count;
    return current;
}

/* The item is a copy, which lasts for one turn. */
#define ITEMS_EACH(type, item, at)                                                     \
    for (const struct type *item =                                                     \
             (location_note_visit(at),                                                 \
              type##_after((struct type *)&(struct type##_cursor){.location = (at)})); \
         item; item = type##_after(item))
#define ROWS_EACH(item, location) ITEMS_EACH(row, item, location)
#define VALUES_EACH(item, location) ITEMS_EACH(value, item, location)

/* Drops the values of this metric, or with `others`, those of all others. */
void location_drop_values(struct location *location, uint32_t metric, bool others);

/* Leaves the rows their visits. */
void location_forget_row_times(struct location *location);
