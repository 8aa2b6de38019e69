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

void map_free(struct map *map);
#define AUTO_MAP CLEANUP(map_free) struct map
