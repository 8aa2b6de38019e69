#include "model/rows.h"

#include <math.h>

void location_drop_values(struct location *location, uint32_t metric, bool others)
{
    size_t kept = 0, index = 0;
    VALUES_EACH (value, location) {
        bool stays = (value->metric == metric) == others;
        if (stays && location->block)
            location->brief_values[kept++] = location->brief_values[index];
        else if (stays)
            location->values.items[kept++] = *value;
        index++;
    }
    location->values.count = kept;
}

void location_forget_row_times(struct location *location)
{
    location_note_visit(location);
    for (size_t i = 0; i < location->rows.count; i++) {
        struct brief_row *brief = location->block ? &location->brief_rows[i] : NULL;
        struct row *row =
            brief ? &location->block->row_shapes[brief->shape] : &location->rows.items[i];
        *row =
            (struct row){row->path, row->site, row->visits, 0, NAN, NAN, .sampled = row->sampled};
        if (brief)
            *brief = (struct brief_row){.visits = brief->visits, brief->shape};
    }
}
