/* Requests are counted in streaks, and their costs are multiplied in when a streak ends. */
#include "emu/count/watch.h"

#include "base/number.h"
#include "emu/run/machine.h"

enum { PRICE_BITS = 8, MOST_STREAKS = 1 << 13 };

/* The cost of a shape, at one class of port and one place in a line. */
struct price {
    uint64_t key, rank;
    struct request_cost cost;
};

struct watch {
    struct streaks streaks;
    struct price *streak_prices; /* for each of their places */
    uint32_t port_count;
    struct port_count *ports;
    uint64_t blocks;
    enum access_rules rules;
    struct study_thread *study; /* may be NULL */
    struct price prices[1 << PRICE_BITS];
};

struct watch *watch_open(struct arena *arena, const struct kernel *kernel, struct study *study)
{
    struct watch *watch = ARENA_NEW(arena, struct watch, 1);
    watch->rules = kernel->gpu->access_rules;
    watch->study = study_enter(study, arena);
    watch->port_count = kernel->port_count;
    watch->ports = ARENA_NEW(arena, struct port_count, kernel->port_count);
    size_t places = STREAKS_FOR_A_PORT;
    while (places < MOST_STREAKS && places / STREAKS_FOR_A_PORT < kernel->port_count)
        places *= 2;
    watch->streaks = (struct streaks){ARENA_NEW(arena, struct streak, places), places - 1};
    watch->streak_prices = ARENA_NEW(arena, struct price, places);
    return watch;
}

/* The price of the request as the machine code would make it. Offers its pattern to the port. */
static struct price find_price(struct watch *watch, const struct port *port, const struct shape *shape,
                               uint64_t base)
{
    bool one_lane = port->lowering.aggregated && shape->lowest == shape->highest;
    struct request request = {
        .space = port->space,
        .operation = port->operation,
        .lane_bytes = port->lowering.lane_bytes ? port->lowering.lane_bytes : port->lane_bytes,
        .mask = one_lane ? shape->mask & -shape->mask : shape->mask,
        .base = base + (uint64_t)port->lowering.offset,
        .offsets = shape->offsets,
        .rules = watch->rules,
    };
    uint64_t key = (shape->serial << 16 | port->cost_class) * LINE_BYTES + request.base % LINE_BYTES;
    struct price *price = &watch->prices[key * GOLDEN >> (64 - PRICE_BITS)];
    if (price->key != key) {
        struct request_cost cost = request_cost(&request);
        *price = (struct price){key, pattern_rank(cost, shape->hash), cost};
    }
    port_count_offer(&watch->ports[port->index], price->rank, port->site, &request);
    return *price;
}

static void end_streak(struct watch *watch, const struct streak *streak)
{
    const struct price *price = &watch->streak_prices[streak - watch->streaks.places];
    if (streak->requests)
        port_count_add(&watch->ports[streak_port(streak)], price->rank, price->cost, streak->requests);
}

static void count_one(struct watch *watch, const struct port *port, const struct shape *shape, uint64_t base)
{
    struct price price = find_price(watch, port, shape, base);
    port_count_add(&watch->ports[port->index], price.rank, price.cost, 1);
}

static __attribute__((noinline)) bool start_streak(struct watch *watch, const struct port *port,
                                                   const struct shape *shape, uint64_t base)
{
    const struct lowering *lowering = &port->lowering;
    if (lowering->spans_trips && (base + (uint64_t)lowering->offset) % lowering->lane_bytes)
        return true;
    if (lowering->second_offset) {
        count_one(watch, port, shape, base + lowering->second_offset);
        count_one(watch, port, shape, base);
        return true;
    }
    uint64_t key = streak_key(port, shape, base);
    struct streak *streak = streak_place(&watch->streaks, key);
    end_streak(watch, streak);
    *streak = (struct streak){key, 1};
    watch->streak_prices[streak - watch->streaks.places] = find_price(watch, port, shape, base);
    return true;
}

bool watch_access(void *state, const struct warp *warp, const struct port *port, const struct shape *shape,
                  uint64_t base)
{
    struct watch *watch = state;
    if (warp->worker->tells_turns)
        study_access(watch->study, warp, port, shape, base);
    return streak_extend(&watch->streaks, port, shape, base) || start_streak(watch, port, shape, base);
}

/* Only the few blocks that are studied pay for it, unless another observer stands in front of this one. */
static void start_block(struct watch *watch, const struct warp *warp)
{
    struct worker *worker = warp->worker;
    worker->tells_turns = watch->study && study_start_block(watch->study, warp);
    worker->tells_all = worker->tells_turns || worker->observer_state != watch;
    worker->streaks = watch->streaks;
}

void watch_event(void *state, const struct warp *warp, enum event event, uint32_t mask)
{
    (void)mask;
    struct watch *watch = state;
    watch->blocks += event == EVENT_BLOCK_END;
    if (event == EVENT_BLOCK_START)
        start_block(watch, warp);
    else if (watch->study)
        study_event(watch->study, warp, event);
}

uint64_t watch_report(struct watch *watch, struct port_count *ports, struct study *study,
                      const struct tally *tallies)
{
    for (size_t i = 0; i <= watch->streaks.last_place; i++)
        end_streak(watch, &watch->streaks.places[i]);
    for (uint32_t i = 0; i < watch->port_count; i++)
        port_count_merge(&ports[i], &watch->ports[i]);
    study_leave(study, watch->study, tallies, watch->ports);
    return watch->blocks;
}
