/* Nearly every request repeats an earlier one of its port, with the same shape at the same place in a cache
 * line. An observer that only counts need not hear of those: it lends the worker a table of streaks, and the
 * request adds one to its own. */
#pragma once

#include "emu/code.h"
#include "emu/run/shape.h"

struct streak {
    uint64_t key, requests;
};

/* A port has a place for each word of a line, until there are too many ports and they share. */
enum { STREAKS_FOR_A_PORT = LINE_BYTES / 4 };

struct streaks {
    struct streak *places;
    uint64_t last_place; /* one less than a power of two */
};

/* The part of a key that stands for a shape. Its low bits send shapes with one base to different places. */
static inline uint64_t streak_stamp(uint64_t serial)
{
    return (serial << MOST_PORT_BITS) * LINE_BYTES + serial * 13 * 4 % LINE_BYTES;
}

static inline uint64_t streak_key(const struct port *port, const struct shape *shape, uint64_t base)
{
    return shape->stamp ^ (port->index * LINE_BYTES + (uint32_t)base % LINE_BYTES);
}

static inline uint32_t streak_port(const struct streak *streak)
{
    return streak->key / LINE_BYTES % (1 << MOST_PORT_BITS);
}

static inline struct streak *streak_place(const struct streaks *streaks, uint64_t key)
{
    return &streaks->places[key / 4 & streaks->last_place];
}

/* Counts a request, unless it needs a new streak. One that ptxas merges into another counts for nothing. */
static inline bool streak_extend(const struct streaks *streaks, const struct port *port,
                                 const struct shape *shape, uint64_t base)
{
    if (port->lowering.absorbed)
        return true;
    uint64_t key = streak_key(port, shape, base);
    struct streak *streak = streak_place(streaks, key);
    if (streak->key != key)
        return false;
    streak->requests++;
    return true;
}
