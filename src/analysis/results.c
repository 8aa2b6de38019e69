#include "analysis/results.h"

#include <math.h>
#include <string.h>

bool results_next(const struct diagnosis *diagnosis, struct result_row *row)
{
    if (row->next_cell == diagnosis->cells.count)
        return false;
    const struct cell *cells = diagnosis->cells.items;
    row->location = cells[row->next_cell].location;
    row->path = cells[row->next_cell].path;
    memset(row->values, 0, sizeof row->values);
    for (; row->next_cell < diagnosis->cells.count; row->next_cell++) {
        const struct cell *cell = &cells[row->next_cell];
        if (cell->location != row->location || cell->path != row->path)
            break;
        row->values[cell->quantity] += cell->value;
    }
    return true;
}

/* Parts come after their parents. */
void result_nest(struct result_row *row)
{
    for (enum quantity quantity = QUANTITY_COUNT; quantity--;)
        if (quantities[quantity].parent != NO_QUANTITY)
            row->values[quantities[quantity].parent] += row->values[quantity];
}

void results_add_to_run(const struct diagnosis *diagnosis, struct run *run)
{
    uint32_t metrics[QUANTITY_COUNT];
    for (enum quantity quantity = TIME_SPENT + 1; quantity < QUANTITY_COUNT; quantity++) {
        const struct quantity_info *info = &quantities[quantity];
        bool is_count = info->class == CLASS_COUNT;
        /* These two are parts of the impact in the cells already. */
        enum quantity parent =
            quantity == INTER_PARTITION_IMBALANCE || quantity == INTRA_PARTITION_IMBALANCE
                ? IMBALANCE_IMPACT
                : info->parent;
        metrics[quantity] = run_metric(
            run, (struct metric){info->scalasca, is_count ? "occ" : "sec", is_count,
                                 .title = info->title, NULL,
                                 parent == NO_QUANTITY ? NULL : quantities[parent].scalasca});
    }
    for (struct result_row row = {0}; results_next(diagnosis, &row);) {
        result_nest(&row);
        for (enum quantity quantity = TIME_SPENT + 1; quantity < QUANTITY_COUNT; quantity++)
            if (row.values[quantity])
                ARRAY_PUSH(run->locations.items[row.location].values,
                           (struct value){row.path, UNKNOWN_SITE, metrics[quantity], 0, 0,
                                          row.values[quantity], NAN, NAN});
    }
}
