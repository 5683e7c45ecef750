/* The shape of a warp's access: which lanes take part, and how far each is from the first.
 * Most instructions repeat one shape with a moving base, so all that follows from a shape is worked out once
 * and a single vector comparison confirms it. */
#pragma once

#include "emu/op.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { SHAPE_RUN_LANES = 8, SHAPE_TABLE_SIZE = 256, SHAPE_IRREGULAR = -1 };

struct shape {
    uint32_t mask;           /* 0 in a table entry that was never used */
    uint32_t offset_bits;    /* the offsets ORed together, which tells their alignment */
    int64_t lowest, highest; /* offsets */
    /* When all lanes take part and every run of SHAPE_RUN_LANES climbs by the same step, that step. */
    int32_t step;
    int32_t narrow_step; /* likewise, if the shape is narrow too */
    uint64_t hash;
    uint64_t serial;                          /* no other shape of this table ever had it */
    uint64_t stamp;                           /* the serial, as streak.h wants it */
    bool is_narrow;                           /* `narrow` holds the offsets without loss */
    _Alignas(64) int64_t offsets[WARP_LANES]; /* 0 for idle lanes */
    int32_t narrow[WARP_LANES];
    int32_t keep[WARP_LANES]; /* all ones for active lanes */
};

/* The shapes that one thread saw lately. Starts zeroed. */
struct shape_table {
    struct shape shapes[SHAPE_TABLE_SIZE];
    uint64_t last_serial;
};

/* Each finds or makes the shape of these addresses, and returns its index. Others may be overwritten. */
uint8_t shape_intern_wide(struct shape_table *table, const uint64_t *addresses, uint32_t mask);
uint8_t shape_intern_narrow(struct shape_table *table, const uint32_t *addresses, uint32_t mask);

/* These two are for a whole warp, and a shape that is known to be one's. */
static inline bool shape_fits_whole_wide(const struct shape *shape, const uint64_t *addresses)
{
#ifdef __AVX2__ /* the compiler would fold the vector lane by lane */
    typedef uint64_t four __attribute__((vector_size(32), aligned(4), may_alias));
    const four *have = (const four *)addresses, *want = (const four *)shape->offsets;
    four differences = {0};
    for (int run = 0; run < WARP_LANES / 4; run++)
        differences |= (want[run] + addresses[0]) ^ have[run];
    return _mm256_testz_si256((__m256i)differences, (__m256i)differences);
#else
    uint64_t difference = 0;
    EACH_LANE (lane)
        difference |= (addresses[lane] - addresses[0]) ^ (uint64_t)shape->offsets[lane];
    return difference == 0;
#endif
}

static inline bool shape_fits_whole_narrow(const struct shape *shape, const uint32_t *addresses)
{
#ifdef __AVX2__
    typedef uint32_t eight __attribute__((vector_size(32), aligned(4), may_alias));
    const eight *have = (const eight *)addresses, *want = (const eight *)shape->narrow;
    eight differences = {0};
    for (int run = 0; run < WARP_LANES / 8; run++)
        differences |= (want[run] + addresses[0]) ^ have[run];
    return _mm256_testz_si256((__m256i)differences, (__m256i)differences);
#else
    uint32_t difference = 0;
    EACH_LANE (lane)
        difference |= (addresses[lane] - addresses[0]) ^ (uint32_t)shape->narrow[lane];
    return difference == 0;
#endif
}

static inline bool shape_fits_wide(const struct shape *shape, const uint64_t *addresses, uint32_t mask)
{
    if (shape->mask != mask)
        return false;
    if (mask == UINT32_MAX)
        return shape_fits_whole_wide(shape, addresses);
    uint64_t first = addresses[__builtin_ctz(mask)], difference = 0;
    EACH_LANE (lane)
        difference |= ((addresses[lane] - first) ^ (uint64_t)shape->offsets[lane]) &
                      (uint64_t)(int64_t)shape->keep[lane];
    return difference == 0;
}

static inline bool shape_fits_narrow(const struct shape *shape, const uint32_t *addresses, uint32_t mask)
{
    if (shape->mask != mask || !shape->is_narrow)
        return false;
    if (mask == UINT32_MAX)
        return shape_fits_whole_narrow(shape, addresses);
    uint32_t first = addresses[__builtin_ctz(mask)], difference = 0;
    EACH_LANE (lane)
        difference |=
            ((addresses[lane] - first) ^ (uint32_t)shape->narrow[lane]) & (uint32_t)shape->keep[lane];
    return difference == 0;
}

/* A row with all ones in the lanes of `mask`. */
static inline void mask_expand(int32_t *keep, uint32_t mask)
{
    EACH_LANE (lane)
        keep[lane] = -(int32_t)(mask >> lane & 1);
}
