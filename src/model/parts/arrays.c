/* Condenses the arrays of a part's locations into one block, and puts that into the whole run. */
#include "model/parts/parts.h"

#include "model/depot.h"

#include <math.h>

/* These stay as they are. */
#define PLAIN_ARRAYS(X) \
    X(accesses) X(partners) X(inclusive_times) X(slices) X(operations) X(lines) X(moments) X(spots)

#define HIGH_HALF(count) ((count) & ~(uint64_t)UINT32_MAX)

/* Of the locations that are counted, or of the others. */
struct common {
    struct map rows, values, lines, spots;
    struct location *carrier; /* of all their lines and spots, which are only ever summed */
};

struct condensing {
    struct common counted, others;
    ARRAY(struct row) row_shapes;
    ARRAY(struct value) value_shapes;
};

static void common_free(struct common *common)
{
    map_free(&common->rows);
    map_free(&common->values);
    map_free(&common->lines);
    map_free(&common->spots);
}

static struct brief_row condense_row(struct condensing *self, struct common *common,
                                     const struct row *row)
{
    uint64_t key[] = {(uint64_t)row->path << 32 | row->site, HIGH_HALF(row->visits) | row->sampled};
    struct row *shape = MAP_ITEM(&common->rows, self->row_shapes, key, sizeof key, *row);
    shape->visits = HIGH_HALF(row->visits);
    shape->shortest_s = lesser(shape->shortest_s, row->shortest_s);
    shape->longest_s = greater(shape->longest_s, row->longest_s);
    return (struct brief_row){row->exclusive_s, (float)row->off_cpu_s, (uint32_t)row->visits,
                              (uint32_t)(shape - self->row_shapes.items)};
}

static struct brief_value condense_value(struct condensing *self, struct common *common,
                                         const struct value *value)
{
    uint32_t key[] = {value->path, value->site, value->metric, value->bucket,
                      (uint32_t)(value->count >> 32)};
    struct value *shape = MAP_ITEM(&common->values, self->value_shapes, key, sizeof key, *value);
    shape->count = HIGH_HALF(value->count);
    shape->min = lesser(shape->min, value->min);
    shape->max = greater(shape->max, value->max);
    return (struct brief_value){value->sum, (uint32_t)value->count,
                                (uint32_t)(shape - self->value_shapes.items)};
}

static void pass_to_carrier(struct common *common, struct location *location)
{
    struct location own = *location;
    memset(&location->lines, 0, sizeof location->lines);
    memset(&location->spots, 0, sizeof location->spots);
    struct location *carrier = common->carrier = common->carrier ? common->carrier : location;
    ARRAY_EACH (line, own.lines)
        MAP_ITEM(&common->lines, carrier->lines, &(uint64_t){line->site}, sizeof(uint64_t),
                 (struct line_time){line->site})
            ->seconds += line->seconds;
    ARRAY_EACH (spot, own.spots) {
        uint64_t key[] = {(uint64_t)spot->module << 1 | spot->in_library, spot->address};
        MAP_ITEM(
            &common->spots, carrier->spots, key, sizeof key,
            (struct address_time){spot->module, spot->site, spot->address, 0, spot->in_library})
            ->seconds += spot->seconds;
    }
    free(own.lines.items);
    free(own.spots.items);
}

static void thin_moments(struct location *location, size_t most)
{
    struct moment *moments = location->moments.items;
    size_t count = location->moments.count, each = (count + most - 1) / most;
    if (each < 2)
        return;
    location->moments.count = 0;
    for (size_t first = 0; first < count; first += each) {
        size_t last = MIN(first + each, count) - 1;
        struct moment kept = moments[last];
        for (size_t i = first; i < last; i++)
            kept.weight_s += moments[i].weight_s;
        moments[location->moments.count++] = kept;
    }
}

/* Most passes read one kind of array, so each kind lies together. */
void arrays_pack(struct run *run, const bool *is_counted, size_t most_moments, struct parcel *out)
{
    struct condensing self = {0};
#define COMMON(location) (is_counted[(location)->process] ? &self.counted : &self.others)
    ARRAY_EACH (location, run->locations) {
        pass_to_carrier(COMMON(location), location);
        thin_moments(location, most_moments);
    }
    WIRE_PUT_ARRAY(out, run->locations);
    ARRAY_EACH (location, run->locations) {
        struct brief_row *brief = wire_make_room(out, location->rows.count * sizeof *brief);
        ARRAY_EACH (row, location->rows)
            *brief++ = condense_row(&self, COMMON(location), row);
    }
    ARRAY_EACH (location, run->locations) {
        struct brief_value *brief = wire_make_room(out, location->values.count * sizeof *brief);
        ARRAY_EACH (value, location->values)
            *brief++ = condense_value(&self, COMMON(location), value);
    }
#define PACK(array)                       \
    ARRAY_EACH (location, run->locations) \
        wire_put(out, location->array.items, location->array.count * sizeof *location->array.items);
    PLAIN_ARRAYS(PACK)
    WIRE_PUT_ARRAY(out, self.row_shapes);
    WIRE_PUT_ARRAY(out, self.value_shapes);
    free(self.row_shapes.items);
    free(self.value_shapes.items);
    common_free(&self.counted);
    common_free(&self.others);
}

static void point_arrays(struct wire *in, struct location *locations, size_t count)
{
#define POINT(pointer, array)                                                     \
    for (struct location *each = locations; each < locations + count; each++) {   \
        each->array.items = NULL;                                                 \
        each->array.capacity = 0;                                                 \
        each->pointer = wire_take(in, each->array.count * sizeof *each->pointer); \
    }
#define POINT_ITEMS(array) POINT(array.items, array)
    POINT(brief_rows, rows)
    POINT(brief_values, values)
    PLAIN_ARRAYS(POINT_ITEMS)
}

#define RENUMBER(item, to) \
    ((item)->path = (to)->paths[(item)->path], (item)->site = (to)->sites[(item)->site])

static void renumber(struct location *location, const struct renumbering *to)
{
    location->open_path = to->paths[location->open_path];
    location->open_site = to->sites[location->open_site];
    ARRAY_EACH (moment, location->moments)
        RENUMBER(moment, to);
    ARRAY_EACH (access, location->accesses) {
        RENUMBER(access, to);
        access->file = to->files[access->file];
    }
    ARRAY_EACH (line, location->lines)
        line->site = to->sites[line->site];
    ARRAY_EACH (spot, location->spots) {
        spot->module = to->modules[spot->module];
        spot->site = to->sites[spot->site];
    }
    ARRAY_EACH (operation, location->operations)
        operation->communicator = to->communicators[operation->communicator];
}

void arrays_merge(struct run *run, struct wire *in, const struct renumbering *to)
{
    ARRAY(struct location) locations;
    ARRAY(struct row) row_shapes;
    ARRAY(struct value) value_shapes;
    WIRE_TAKE_ARRAY(in, locations);
    char *start = in->next;
    point_arrays(in, locations.items, locations.count);
    WIRE_TAKE_ARRAY(in, row_shapes);
    WIRE_TAKE_ARRAY(in, value_shapes);
    ARRAY_EACH (location, locations)
        renumber(location, to);
    ARRAY_EACH (shape, row_shapes)
        RENUMBER(shape, to);
    ARRAY_EACH (shape, value_shapes) {
        RENUMBER(shape, to);
        shape->metric = to->metrics[shape->metric];
    }
    struct depot_block *block = depot_keep(
        run, (struct depot_block){
                 .bytes = start, (size_t)(in->next - start), row_shapes.items, value_shapes.items});
    point_arrays(&(struct wire){block->bytes}, locations.items, locations.count);
    ARRAY_EACH (location, locations) {
        location->block = block;
        ARRAY_PUSH(run->locations, *location);
    }
}
