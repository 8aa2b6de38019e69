#include "base/map.h"

#include <string.h>

/* Slots are visited at random, so they are small, to stay in the cache. The entries follow them in
 * one block, in the order in which they were added. */
struct map_slot {
    uint32_t hash, entry; /* plus 1; 0: free */
};

struct entry {
    union {
        char short_key[2 * sizeof(uint64_t)];
        const void *long_key;
    };
    uint32_t size, value;
};

static struct entry *entries_of(const struct map *map)
{
    return (struct entry *)(map->slots + map->capacity);
}

static uint64_t mixed(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * HASH_MULTIPLIER;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Eight bytes at a time, since readers look up every name and stack that they meet. */
static uint64_t hash_of(const char *key, size_t size)
{
    uint64_t hash = mixed(HASH_SEED, size), word;
    if (size < sizeof word)
        return hash_bytes(hash, key, size);
    for (size_t at = 0; at < size; at += sizeof word) {
        memcpy(&word, key + MIN(at, size - sizeof word), sizeof word);
        hash = mixed(hash, word);
    }
    return hash;
}

static uint32_t short_hash_of(const void *key, size_t size)
{
    uint64_t hash = hash_of(key, size);
    return (uint32_t)(hash ^ hash >> 32);
}

static bool has_key(const struct entry *entry, const void *key, size_t size)
{
    enum { WORD = sizeof(uint64_t) };
    if (entry->size != size)
        return false;
    if (size > sizeof entry->short_key)
        return !memcmp(entry->long_key, key, size);
    if (size < WORD)
        return !memcmp(entry->short_key, key, size);
    /* Comparisons of a fixed size need no call. */
    return !memcmp(entry->short_key, key, WORD) &&
           !memcmp(entry->short_key + size - WORD, (const char *)key + size - WORD, WORD);
}

static struct map_slot *find(const struct map *map, const void *key, size_t size, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->entry ||
            (slot->hash == hash && has_key(&entries_of(map)[slot->entry - 1], key, size)))
            return slot;
    }
}

static void grow(struct map *map)
{
    const struct map old = *map;
    size_t capacity = MAX(16, 2 * old.capacity);
    map->slots = allocate(capacity / 2, 2 * sizeof(struct map_slot) + sizeof(struct entry));
    map->capacity = capacity;
    if (old.count)
        memcpy(entries_of(map), entries_of(&old), old.count * sizeof(struct entry));
    for (size_t i = 0; i < old.capacity; i++) {
        if (!old.slots[i].entry)
            continue;
        size_t place = old.slots[i].hash & (map->capacity - 1);
        while (map->slots[place].entry)
            place = (place + 1) & (map->capacity - 1);
        map->slots[place] = old.slots[i];
    }
    free(old.slots);
}

uint32_t map_get(const struct map *map, const void *key, size_t size)
{
    if (!map->count)
        return MAP_ABSENT;
    const struct map_slot *slot = find(map, key, size, short_hash_of(key, size));
    return slot->entry ? entries_of(map)[slot->entry - 1].value : MAP_ABSENT;
}

uint32_t *map_put(struct map *map, const void *key, size_t size)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    uint32_t hash = short_hash_of(key, size);
    struct map_slot *slot = find(map, key, size, hash);
    if (!slot->entry) {
        struct entry *entry = &entries_of(map)[map->count];
        *entry = (struct entry){.size = (uint32_t)size, .value = MAP_ABSENT};
        if (size > sizeof entry->short_key)
            entry->long_key = memcpy(arena_allocate(&map->keys, size), key, size);
        else
            memcpy(entry->short_key, key, size);
        *slot = (struct map_slot){hash, (uint32_t)++map->count};
    }
    return &entries_of(map)[slot->entry - 1].value;
}

void map_free(struct map *map)
{
    free(map->slots);
    arena_free(&map->keys);
    *map = (struct map){0};
}
