/* A hash map from byte strings to numbers, usually indices of an array. All zero is empty. */
#pragma once

#include "base/memory.h"

#define MAP_ABSENT UINT32_MAX

struct map {
    struct map_slot *slots;
    size_t count, capacity;
    struct arena keys;
};

/* The key's value, or MAP_ABSENT. A struct used as a key must have no padding. */
uint32_t map_get(const struct map *map, const void *key, size_t size);

/* The place of the key's value, which starts as MAP_ABSENT. Valid until the next map_put. */
uint32_t *map_put(struct map *map, const void *key, size_t size);

/* For a map of indices into `array`: the key's item, which is added as given if there is none. */
#define MAP_ITEM(map, array, key, size, ...)           \
    ({                                                 \
        uint32_t *index_ = map_put(map, key, size);    \
        if (*index_ == MAP_ABSENT || !(array).items) { \
            *index_ = (uint32_t)(array).count;         \
            ARRAY_PUSH(array, __VA_ARGS__);            \
        }                                              \
        &(array).items[*index_];                       \
    })

void map_free(struct map *map);
#define AUTO_MAP CLEANUP(map_free) struct map
