#include "emu/study/study.h"

#include "emu/study/footprint.h"
#include "emu/study/hotspot.h"
#include "model/placement.h"

#include <math.h>

enum {
    LEAST_STUDIED = 3,
    MOST_STUDIED = 32,
    BLOCKS_FOR_EACH_STUDIED = 32,
    FOLLOWED_REQUESTS = 1 << 16, /* of each studied block */
};

/* What a thread, or the launch, has found. Sums are whole numbers, so that their order does not matter. */
struct findings {
    struct hotspot *hotspot; /* NULL without atomics */
    uint64_t all_work, longest_work;
    uint64_t slowest_cycles, warp_cycles; /* of studied blocks: the last warp's, and all warps' together */
};

struct study_thread {
    const struct study *study;
    struct arena *arena;
    struct findings findings;
    struct footprint footprint;
    bool is_studying;
    uint32_t requests_left;
    /* A studied block's warps each have a clock; `running`'s lacks the cycles since `cycles_seen`. */
    uint64_t clocks[BLOCK_WARPS], cycles_seen;
    uint32_t running;
};

struct study {
    uint64_t launches;
    /* From the last closer look. */
    double footprint[METRIC_FOOTPRINT_L1_MISS_BYTES - METRIC_FOOTPRINT_READ_BYTES + 1], sectors;
    double turns_per_atomic, longest_block, busiest_sm, slowest_warp;

    /* Of the launch. */
    const struct launch *launch;
    double efforts[EFFORT_COUNT];
    struct arena *arena; /* NULL unless it gets a closer look */
    uint64_t studied_blocks;
    struct findings findings;
    struct port_reach *ports;
    float *block_work;
    uint32_t block_work_count;
};

struct study *study_open(struct arena *arena)
{
    return ARENA_NEW(arena, struct study, 1);
}

size_t study_bytes(void)
{
    return sizeof(struct study);
}

void study_begin(struct study *study, const struct launch *launch)
{
    study->launch = launch;
    memset(study->efforts, 0, sizeof study->efforts);
    if (study->launches & (study->launches + 1))
        return;
    uint64_t blocks = launch_blocks(launch), studied = blocks / BLOCKS_FOR_EACH_STUDIED;
    studied = studied < LEAST_STUDIED ? LEAST_STUDIED : studied > MOST_STUDIED ? MOST_STUDIED : studied;
    study->studied_blocks = studied < blocks ? studied : blocks;
    study->arena = arena_open();
    study->findings = (struct findings){0};
    study->ports = ARENA_NEW(study->arena, struct port_reach, launch->kernel->port_count);
    study->block_work_count = blocks < PLACEMENT_MAX_BLOCKS ? (uint32_t)blocks : PLACEMENT_MAX_BLOCKS;
    study->block_work = ARENA_NEW(study->arena, float, study->block_work_count);
}

void study_end(struct study *study)
{
    arena_close(study->arena);
    study->arena = NULL;
}

struct study_thread *study_enter(struct study *study, struct arena *arena)
{
    if (!study->arena)
        return NULL;
    struct study_thread *thread = ARENA_NEW(arena, struct study_thread, 1);
    *thread = (struct study_thread){
        .study = study, .arena = arena, .footprint = footprint_open(arena, study->launch->kernel)};
    return thread;
}

/* Of `count` turns that are spread evenly from the launch's first to its last: whether `turn` is one, and
 * which. */
static bool is_among(const struct launch *launch, uint64_t turn, uint64_t count, uint64_t *index)
{
    unsigned __int128 last = launch_blocks(launch) - 1, steps = count - 1;
    *index = last ? (uint64_t)((turn * steps + last - 1) / last) : 0;
    return !steps || *index * last / steps == turn;
}

/* All that this thread has run, in instructions issued or in cycles of warps that have an SM to themselves.
 */
static uint64_t effort_so_far(const struct worker *worker, bool in_cycles)
{
    const struct kernel *kernel = worker->kernel;
    uint64_t sum = 0;
    for (const struct effort *effort = kernel->efforts; effort != kernel->efforts + kernel->effort_count;
         effort++) {
        const float *counts = effort->counts;
        float each = in_cycles ? counts[EFFORT_CHAIN_CYCLES] +
                                     counts[EFFORT_GLOBAL_WAITS] * (float)kernel->gpu->l2_latency_cycles
                               : counts[EFFORT_ISSUED];
        sum += worker->tallies[effort->segment].runs * (uint32_t)each;
    }
    return sum;
}

bool study_start_block(struct study_thread *thread, const struct warp *warp)
{
    const struct study *study = thread->study;
    uint64_t index;
    thread->is_studying = is_among(study->launch, warp->block->turn, study->studied_blocks, &index);
    if (thread->is_studying) {
        thread->footprint.block_serial++;
        thread->requests_left = FOLLOWED_REQUESTS;
        thread->cycles_seen = effort_so_far(warp->worker, true);
        memset(thread->clocks, 0, sizeof thread->clocks);
    }
    return thread->is_studying;
}

/* Brings the running warp's clock up to date, and returns the latest of all. */
static uint64_t settle_clocks(struct study_thread *thread, const struct worker *worker)
{
    uint64_t cycles = effort_so_far(worker, true) - thread->cycles_seen, latest = 0;
    thread->cycles_seen += cycles;
    thread->clocks[thread->running] += cycles;
    thread->findings.warp_cycles += cycles;
    for (uint32_t i = 0; i < worker->block_warps; i++)
        latest = thread->clocks[i] > latest ? thread->clocks[i] : latest;
    return latest;
}

static void end_block(struct study_thread *thread, const struct warp *warp)
{
    const struct study *study = thread->study;
    struct findings *findings = &thread->findings;
    uint64_t work = effort_so_far(warp->worker, false) - findings->all_work, index;
    findings->all_work += work;
    findings->longest_work = work > findings->longest_work ? work : findings->longest_work;
    if (is_among(study->launch, warp->block->turn, study->block_work_count, &index))
        study->block_work[index] = (float)work;
    if (thread->is_studying)
        findings->slowest_cycles += settle_clocks(thread, warp->worker);
    thread->is_studying = false;
}

void study_event(struct study_thread *thread, const struct warp *warp, enum event event)
{
    if (event == EVENT_BLOCK_END) {
        end_block(thread, warp);
    } else if (thread->is_studying && event == EVENT_WARP_TURN) {
        settle_clocks(thread, warp->worker);
        thread->running = warp->index;
    } else if (thread->is_studying && event == EVENT_BARRIER_OPEN) {
        uint64_t latest = settle_clocks(thread, warp->worker);
        for (uint32_t i = 0; i < warp->worker->block_warps; i++)
            thread->clocks[i] = latest;
    }
}

void study_access(struct study_thread *thread, const struct warp *warp, const struct port *port,
                  const struct shape *shape, uint64_t base)
{
    if (port->space != SPACE_GLOBAL || port->lowering.absorbed)
        return;
    /* Lines are hashed, and which of them collide must not depend on where the system put the memory. */
    base -= warp->worker->map.start;
    bool follow = thread->requests_left > 0;
    thread->requests_left -= follow;
    footprint_add(&thread->footprint, warp, port, shape, base, follow);
    if (!follow || port->operation != OPERATION_ATOMIC)
        return;
    if (!thread->findings.hotspot)
        thread->findings.hotspot = hotspot_open(thread->arena);
    hotspot_add(thread->findings.hotspot, thread->footprint.block_serial, port, shape, base);
}

static void merge_findings(struct arena *arena, struct findings *total, const struct findings *part)
{
    total->all_work += part->all_work;
    total->longest_work = part->longest_work > total->longest_work ? part->longest_work : total->longest_work;
    total->slowest_cycles += part->slowest_cycles;
    total->warp_cycles += part->warp_cycles;
    if (part->hotspot && !total->hotspot)
        total->hotspot = hotspot_open(arena);
    if (part->hotspot)
        hotspot_merge(total->hotspot, part->hotspot);
}

void study_leave(struct study *study, const struct study_thread *thread, const struct tally *tallies,
                 const struct port_count *ports)
{
    const struct kernel *kernel = study->launch->kernel;
    for (const struct effort *effort = kernel->efforts; effort != kernel->efforts + kernel->effort_count;
         effort++)
        for (int kind = 0; kind < EFFORT_COUNT; kind++)
            study->efforts[kind] += (double)tallies[effort->segment].runs * effort->counts[kind];
    if (!thread)
        return;
    merge_findings(study->arena, &study->findings, &thread->findings);
    for (uint32_t i = 0; i < kernel->port_count; i++) {
        port_reach_merge(&study->ports[i], &thread->footprint.ports[i]);
        study->ports[i].all_requests += ports[i].requests;
    }
}

static double ratio_or_one(double part, double whole)
{
    return whole > 0 ? part / whole : 1;
}

static double global_sectors(const double *counts)
{
    return counts[METRIC_GLOBAL_LOAD_SECTORS] + counts[METRIC_GLOBAL_STORE_SECTORS] +
           counts[METRIC_GLOBAL_ATOMIC_SECTORS];
}

static void find_balance(struct study *study, uint32_t blocks_per_sm)
{
    const struct launch *launch = study->launch;
    const struct findings *findings = &study->findings;
    double block_warps = ceil((double)extent_volume(launch->block) / WARP_LANES);
    study->slowest_warp =
        fmax(1, ratio_or_one((double)findings->slowest_cycles * block_warps, (double)findings->warp_cycles));
    study->longest_block = ratio_or_one((double)findings->longest_work * (double)launch_blocks(launch),
                                        (double)findings->all_work);
    struct placement_grid grid = {.sm_count = launch->kernel->gpu->sm_count,
                                  .blocks_per_sm = blocks_per_sm,
                                  .blocks = extent_volume(launch->grid),
                                  .work = study->block_work,
                                  .work_count = study->block_work_count};
    study->busiest_sm = study->longest_block > 1 ? placement_imbalance(study->arena, &grid) : 1;
}

static void look_closely(struct study *study, uint32_t blocks_per_sm, double *counts)
{
    const struct launch *launch = study->launch;
    footprint_estimate(study->arena, launch, study->ports, launch_scale(launch), counts);
    memcpy(study->footprint, &counts[METRIC_FOOTPRINT_READ_BYTES], sizeof study->footprint);
    study->sectors = global_sectors(counts);
    /* With one block to go by, its lines are taken to be every block's. */
    double sampled_share =
        study->studied_blocks > 1 ? (double)study->studied_blocks / (double)extent_volume(launch->grid) : 1;
    study->turns_per_atomic =
        study->findings.hotspot ? hotspot_turns_per_request(study->findings.hotspot, sampled_share) : 0;
    find_balance(study, blocks_per_sm);
}

void study_conclude(struct study *study, uint32_t blocks_per_sm, double *counts)
{
    const struct launch *launch = study->launch;
    study->launches++;
    if (study->arena)
        look_closely(study, blocks_per_sm, counts);
    for (int kind = 0; kind < EFFORT_COUNT; kind++)
        counts[METRIC_ISSUED_TOTAL + kind] = round(study->efforts[kind] * launch_scale(launch));
    for (size_t i = 0; i < sizeof study->footprint / sizeof *study->footprint; i++)
        counts[METRIC_FOOTPRINT_READ_BYTES + i] =
            round(study->footprint[i] * ratio_or_one(global_sectors(counts), study->sectors));
    counts[METRIC_FOOTPRINT_LOCAL_BYTES] = (double)launch->kernel->info.local_bytes *
                                           (double)extent_volume(launch->block) *
                                           (double)extent_volume(launch->grid);
    counts[METRIC_GLOBAL_ATOMIC_HOTTEST_TURNS] =
        round(study->turns_per_atomic * counts[METRIC_GLOBAL_ATOMIC_REQUESTS]);
    counts[METRIC_BALANCE_LONGEST_BLOCK] = study->longest_block;
    counts[METRIC_BALANCE_BUSIEST_SM] = study->busiest_sm;
    counts[METRIC_BALANCE_SLOWEST_WARP] = study->slowest_warp;
}

const float *study_block_work(const struct study *study, uint32_t *count)
{
    *count = study->block_work_count;
    return study->arena ? study->block_work : NULL;
}
