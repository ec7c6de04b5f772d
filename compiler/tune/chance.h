/* Random draws, and hashes by which the tuner remembers things that were made in scratch memory. */
#ifndef WEFT_COMPILER_TUNE_CHANCE_H
#define WEFT_COMPILER_TUNE_CHANCE_H

#include "ir/support/context.h"

#include <stdlib.h>

/* The state of erand48. */
typedef struct dice {
    unsigned short state[3];
} dice;

/* A number from 0 up to `sides`. */
static inline int roll(dice *chance, int sides)
{
    return (int)(erand48(chance->state) * sides);
}

static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
    hash = (hash + number + 1) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = hash_number(hash, (unsigned char)*text);
    return hash_number(hash, 0);
}

/* A hash as the key of a pointer_map. */
static inline const void *as_key(uint64_t hash)
{
    return (const void *)(uintptr_t)hash; /* NOLINT(performance-no-int-to-ptr): never followed */
}

/* Adds the hash to a set, and says whether it was new. */
static inline bool is_first_sight(pointer_map *seen, uint64_t hash)
{
    bool is_new = !map_get(seen, as_key(hash));
    map_put(seen, as_key(hash), seen);
    return is_new;
}

#endif
