#include "base/map.h"

#include <string.h>

struct map_slot {
    const void *key; /* null: free */
    uint64_t hash;
    uint32_t size, value;
};

static struct map_slot *find(const struct map *map, const void *key, size_t size, uint64_t hash)
{
    for (size_t i = hash ^ (hash >> 32);; i++) {
        struct map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key ||
            (slot->hash == hash && slot->size == size && !memcmp(slot->key, key, size)))
            return slot;
    }
}

static void grow(struct map *map)
{
    AUTO_FREE struct map_slot *old = map->slots;
    size_t old_capacity = map->capacity;
    map->capacity = MAX(16, 2 * old_capacity);
    map->slots = allocate(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key)
            *find(map, old[i].key, old[i].size, old[i].hash) = old[i];
}

uint32_t map_get(const struct map *map, const void *key, size_t size)
{
    if (!map->count)
        return MAP_ABSENT;
    const struct map_slot *slot = find(map, key, size, hash_bytes(HASH_SEED, key, size));
    return slot->key ? slot->value : MAP_ABSENT;
}

uint32_t *map_put(struct map *map, const void *key, size_t size)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    uint64_t hash = hash_bytes(HASH_SEED, key, size);
    struct map_slot *slot = find(map, key, size, hash);
    if (!slot->key) {
        void *copy = memcpy(arena_allocate(&map->keys, size), key, size);
        *slot = (struct map_slot){copy, hash, (uint32_t)size, MAP_ABSENT};
        map->count++;
    }
    return &slot->value;
}

void map_free(struct map *map)
{
    free(map->slots);
    arena_free(&map->keys);
    *map = (struct map){0};
}
