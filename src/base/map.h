/* A hash map from bytes to numbers, which lives and dies with an arena. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* Starts as {arena}. */
struct map {
    struct arena *arena;
    struct map_entry *entries;
};

/* A key that is the bytes of an object, which must have no padding. */
#define MAP_KEY(object) ((struct span){(const char *)&(object), sizeof(object)})

bool map_get(const struct map *map, struct span key, uint64_t *value);
/* The key is copied. A value that it had is replaced. */
void map_put(struct map *map, struct span key, uint64_t value);
