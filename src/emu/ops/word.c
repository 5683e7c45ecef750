/* It serves a whole warp, in a shape that moves as vectors, in the allocation of the port's last access.
 * Doing just that case with no call more than halves the time of bench/'s matrix products. */
#include "emu/ops/word.h"

enum { WORD_GLOBAL = 1, WORD_STORES = 2, WORD_FOLLOWS = 4 };

typedef uint32_t run_of_words __attribute__((vector_size(4 * SHAPE_RUN_LANES), aligned(4), may_alias));

static inline __attribute__((always_inline)) bool
move_runs(struct lanes *lanes, const struct op *op, const struct shape *shape, uint64_t base, int form)
{
    char *host = form & WORD_GLOBAL ? (char *)base : warp_of(lanes)->block->shared + base;
    run_of_words *row = op_row(lanes, op, 1);
    bool broadcasts = !(form & WORD_STORES) && shape->step == 0;
    for (int run = 0; run < WARP_LANES / SHAPE_RUN_LANES; run++) {
        char *memory = run ? host + shape->offsets[run * SHAPE_RUN_LANES] : host;
        if (form & WORD_STORES)
            *(run_of_words *)memory = row[run];
        else if (broadcasts)
            row[run] = (run_of_words){0} + *(const uint32_t *)memory;
        else
            row[run] = *(run_of_words *)memory;
    }
    return true;
}

/* Tells the observer and moves. It is kept apart, so that the short cut makes no call that returns to it. */
typedef bool long_way(struct lanes *lanes, const struct op *op, const struct shape *shape, uint64_t base);

static inline __attribute__((always_inline)) bool move_word(struct lanes *lanes, const struct op *op,
                                                            int form, long_way *tell_and_move)
{
    op_handler *const general = form & WORD_GLOBAL ? access_global : access_shared;
    const struct worker *worker = warp_of(lanes)->worker;
    const struct access *access = op->detail;
    struct port_cache *cache = &worker->port_caches[access->ports->index];
    const struct port_cache *leader = &worker->port_caches[access->leader];
    const struct shape *shape = form & WORD_FOLLOWS
                                    ? leader->last_shape
                                    : &worker->shapes->shapes[cache->shapes[warp_of(lanes)->index]];
    int32_t step = form & WORD_GLOBAL ? shape->step : shape->narrow_step;
    if (__builtin_expect(form & WORD_STORES ? step != 4 : step & ~4, 0))
        return general(lanes, op);

    const void *addresses = op_row(lanes, op, 0);
    bool fits = form & WORD_FOLLOWS ? shape->serial == leader->last_serial
                : form & WORD_GLOBAL
                    ? lanes->mask == shape->mask && shape_fits_whole_wide(shape, addresses)
                    : lanes->mask == shape->mask && shape_fits_whole_narrow(shape, addresses);
    uint64_t base = form & WORD_GLOBAL ? *(const uint64_t *)addresses + reach_displacement(lanes, access)
                                       : *(const uint32_t *)addresses + (uint32_t)access->offset;
    if (__builtin_expect(!fits || !reach_is_safe(cache, shape, base, 4), 0))
        return general(lanes, op);
    if (!(form & WORD_FOLLOWS)) {
        cache->last_shape = shape;
        cache->last_serial = shape->serial;
    }
    if (__builtin_expect(!reach_repeats(worker, access->ports, shape, base), 0))
        return tell_and_move(lanes, op, shape, base);
    return move_runs(lanes, op, shape, base, form);
}

#define WORD_HANDLER(form)                                                                                   \
    static __attribute__((noinline)) bool tell_and_move_##form(struct lanes *lanes, const struct op *op,     \
                                                               const struct shape *shape, uint64_t base)     \
    {                                                                                                        \
        const struct access *access = op->detail;                                                            \
        return reach_tell(warp_of(lanes), access->ports, shape, base) &&                                     \
               move_runs(lanes, op, shape, base, form);                                                      \
    }                                                                                                        \
    static bool move_word_##form(struct lanes *lanes, const struct op *op)                                   \
    {                                                                                                        \
        return move_word(lanes, op, form, tell_and_move_##form);                                             \
    }
WORD_HANDLER(0)
WORD_HANDLER(1)
WORD_HANDLER(2)
WORD_HANDLER(3)
WORD_HANDLER(4)
WORD_HANDLER(5)
WORD_HANDLER(6)
WORD_HANDLER(7)

op_handler *word_handler(const struct access *access)
{
    static op_handler *const handlers[] = {move_word_0, move_word_1, move_word_2, move_word_3,
                                           move_word_4, move_word_5, move_word_6, move_word_7};
    const struct port *port = access->ports;
    return handlers[(port->space == SPACE_GLOBAL ? WORD_GLOBAL : 0) |
                    (port->operation == OPERATION_STORE ? WORD_STORES : 0) |
                    (access->leader != port->index ? WORD_FOLLOWS : 0)];
}
