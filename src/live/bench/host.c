/* What passes between host and GPU: launches and copies. Their cost depends on the core, the context and the
 * pages that a process happens to get, and it drifts. So every figure is measured in rounds that change
 * those. Both suites share the rounds, which spreads each over the whole time. */
#include "base/clock.h"
#include "live/bench/suites.h"

#include <math.h>
#include <sched.h>

enum {
    CONTEXTS = 25,
    ROUNDS = 9 * CONTEXTS,
    SAMPLES = ROUNDS / 5,
    TRIES = 7, /* in a round */
    QUEUED_LAUNCHES = 128,
    HOLD_NS = 1500000,
    SHORT_HOLD_NS = 100000,
    LONGEST_COPY_BYTES = 64 << 20,
    LONG_COPY_BYTES = 4 << 20,
    POOL_BYTES = 4 * LONGEST_COPY_BYTES,
    COPY_SIZES = 5,
    COPY_WAYS = 4,
    QUEUED_COPIES = 64,
    PAGE_BYTES = 4096,
};

enum { CALL, QUEUED, EVENTS, ROUND_TRIP, LAUNCH_FIGURES };

struct host_samples {
    double launch_ns[LAUNCH_FIGURES][ROUNDS];
    double copy_ns[COPY_SIZES][COPY_WAYS][ROUNDS];
    double queued_to_device_ns[ROUNDS], queued_to_host_ns[ROUNDS];
};

struct rounds {
    int number, core;
    cpu_set_t allowed;
    CUfunction place, empty;
    CUdeviceptr pinned, pool; /* the pool is pageable */
};

static void move_to_next_core(struct rounds *rounds)
{
    cpu_set_t one = {0};
    for (int step = 0; step < CPU_SETSIZE && !CPU_COUNT(&one); step++) {
        rounds->core = (rounds->core + 1) % CPU_SETSIZE;
        if (CPU_ISSET(rounds->core, &rounds->allowed))
            CPU_SET(rounds->core, &one);
    }
    sched_setaffinity(0, sizeof one, &one);
}

static void renew_context(struct rig *rig, struct rounds *rounds)
{
    if (!rig_renew(rig))
        return;
    rounds->place = rig_compile(rig, place_ptx(rig->arena, rig->gpu->arch));
    rounds->empty = rig_compile(rig, empty_ptx(rig->arena, rig->gpu->arch));
    void *memory;
    if (rounds->pool && rig_check(rig, driver.cuMemAllocHost(&memory, LONGEST_COPY_BYTES), "cuMemAllocHost"))
        rounds->pinned = (uintptr_t)memset(memory, 1, LONGEST_COPY_BYTES);
}

/* A sample is the best of five rounds that lie far apart. Some cores and contexts are slower than the
 * rest, and a plain median jumps between the two groups. */
static struct figure figure_of_rounds(double ns[ROUNDS])
{
    for (int round = SAMPLES; round < ROUNDS; round++)
        ns[round % SAMPLES] = fmin(ns[round % SAMPLES], ns[round]);
    return figure_of(ns, SAMPLES);
}

static double median_of(double *tries, size_t count)
{
    return figure_of(tries, count).median.value;
}

/* Keeps the GPU busy while the host queues what is to be timed, so that the host's pace does not show. */
static void hold_queue(struct rig *rig, CUfunction place, uint32_t hold_ns)
{
    struct place_parameters parameters = {.stamps = rig->target, .tickets = rig->source, .hold_ns = hold_ns};
    rig_launch(rig, (struct rig_launch){place, 1, 1, 0, &parameters, sizeof parameters});
}

static void wait_for_gpu(struct rig *rig)
{
    rig_check(rig, driver.cuCtxSynchronize(), "cuCtxSynchronize");
}

static void try_launches(struct rig *rig, const struct rounds *rounds, double ns[LAUNCH_FIGURES])
{
    struct rig_launch empty = {.kernel = rounds->empty, .blocks = 1, .threads = WARP_LANES};
    hold_queue(rig, rounds->place, HOLD_NS);
    rig_start_timer(rig);
    uint64_t start_ns = clock_now_ns();
    for (int launch = 0; launch < QUEUED_LAUNCHES; launch++)
        rig_launch(rig, empty);
    ns[CALL] = (double)(clock_now_ns() - start_ns) / QUEUED_LAUNCHES;
    ns[QUEUED] = rig_stop_timer_ns(rig) / QUEUED_LAUNCHES;

    double trips[TRIES];
    for (int i = 0; i < TRIES; i++) {
        start_ns = clock_now_ns();
        rig_launch(rig, empty);
        wait_for_gpu(rig);
        trips[i] = (double)(clock_now_ns() - start_ns);
    }
    ns[ROUND_TRIP] = median_of(trips, TRIES);

    hold_queue(rig, rounds->place, SHORT_HOLD_NS);
    rig_start_timer(rig);
    rig_launch(rig, empty);
    ns[EVENTS] = rig_stop_timer_ns(rig);
}

static void sample_launches(struct rig *rig, const struct rounds *rounds, struct host_samples *samples)
{
    double tries[LAUNCH_FIGURES][TRIES], ns[LAUNCH_FIGURES];
    for (int i = 0; i < TRIES; i++) {
        try_launches(rig, rounds, ns);
        for (int row = 0; row < LAUNCH_FIGURES; row++)
            tries[row][i] = ns[row];
    }
    for (int row = 0; row < LAUNCH_FIGURES; row++)
        samples->launch_ns[row][rounds->number] = median_of(tries[row], TRIES);
}

/* The driver tells host from device by the address. */
static void copy(struct rig *rig, CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    rig_check(rig, driver.cuMemcpyAsync(to, from, bytes, NULL), "cuMemcpyAsync");
}

/* As the host sees it, waiting included. */
static double copy_ns(struct rig *rig, CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    double tries[TRIES];
    int count = bytes > LONG_COPY_BYTES ? 1 : TRIES;
    for (int i = 0; i < count; i++) {
        uint64_t start_ns = clock_now_ns();
        copy(rig, to, from, bytes);
        wait_for_gpu(rig);
        tries[i] = (double)(clock_now_ns() - start_ns);
    }
    return median_of(tries, count);
}

static double queued_copy_ns(struct rig *rig, CUfunction place, CUdeviceptr to, CUdeviceptr from)
{
    hold_queue(rig, place, HOLD_NS);
    rig_start_timer(rig);
    for (int queued = 0; queued < QUEUED_COPIES; queued++)
        copy(rig, to, from, sizeof(uint32_t));
    return rig_stop_timer_ns(rig) / QUEUED_COPIES;
}

static size_t copy_bytes(const struct rig *rig, int size)
{
    size_t longest = rig->dram_bytes < LONGEST_COPY_BYTES ? rig->dram_bytes : LONGEST_COPY_BYTES;
    return longest >> 4 * (COPY_SIZES - 1 - size);
}

static void sample_copies(struct rig *rig, const struct rounds *rounds, struct host_samples *samples)
{
    int round = rounds->number;
    CUdeviceptr pinned = rounds->pinned;
    CUdeviceptr pageable =
        rounds->pool + (size_t)(POOL_BYTES - LONGEST_COPY_BYTES) / ROUNDS / PAGE_BYTES * PAGE_BYTES * round;
    const CUdeviceptr ways[COPY_WAYS][2] = {
        {rig->target, pinned}, {pinned, rig->target}, {rig->target, pageable}, {pageable, rig->target}};
    for (int size = 0; size < COPY_SIZES; size++)
        for (int way = 0; way < COPY_WAYS; way++)
            samples->copy_ns[size][way][round] =
                copy_ns(rig, ways[way][0], ways[way][1], copy_bytes(rig, size));
    samples->queued_to_device_ns[round] = queued_copy_ns(rig, rounds->place, rig->target, pinned);
    samples->queued_to_host_ns[round] = queued_copy_ns(rig, rounds->place, pinned, rig->target);
}

/* The first call takes the samples of each suite that was asked for. The thread is free between rounds, so
 * the threads that a new context starts are not held to one core. */
static struct host_samples *host_samples(struct rig *rig)
{
    if (rig->host_samples)
        return rig->host_samples;
    rig->host_samples = ARENA_NEW(rig->arena, struct host_samples, 1);
    struct rounds rounds = {0};
    if (suite_is_wanted(rig, measure_copies))
        rounds.pool = (uintptr_t)memset(arena_alloc(rig->arena, POOL_BYTES, 1), 1, POOL_BYTES);
    sched_getaffinity(0, sizeof rounds.allowed, &rounds.allowed);
    for (; rounds.number < ROUNDS && !rig->failed; rounds.number++) {
        if (rounds.number % (ROUNDS / CONTEXTS) == 0)
            renew_context(rig, &rounds);
        move_to_next_core(&rounds);
        if (suite_is_wanted(rig, measure_launches))
            sample_launches(rig, &rounds, rig->host_samples);
        if (rounds.pool && !rig->failed)
            sample_copies(rig, &rounds, rig->host_samples);
        sched_setaffinity(0, sizeof rounds.allowed, &rounds.allowed);
    }
    return rig->host_samples;
}

void measure_launches(struct rig *rig)
{
    static const char *const rows[LAUNCH_FIGURES][2] = {
        [CALL] = {"call", "the host's call"},
        [QUEUED] = {"queued", "each of a queue, on the GPU"},
        [EVENTS] = {"events", "between two events"},
        [ROUND_TRIP] = {"round_trip", "launch and synchronize"}};
    struct host_samples *samples = host_samples(rig);
    struct bench_table *table =
        rig_add_table(rig, (struct bench_table){"launches", "An empty kernel", "", .columns = {{"ns", "ns"}},
                                                .plotted = true});
    for (int row = 0; row < LAUNCH_FIGURES; row++)
        *bench_add_row(rig->arena, table, rows[row][0], rows[row][1]) =
            figure_of_rounds(samples->launch_ns[row]);
    struct rig_launch empty = {.kernel = rig_compile(rig, empty_ptx(rig->arena, rig->gpu->arch)),
                               .blocks = 1,
                               .threads = WARP_LANES};
    struct figure grid_ns = rig_time_ns(rig, &empty, &empty.blocks);
    *bench_add_row(rig->arena, table, "block", "each block of a large grid") =
        figure_times(grid_ns, 1.0 / empty.blocks);
}

void measure_copies(struct rig *rig)
{
    struct host_samples *samples = host_samples(rig);
    struct bench_table *table = rig_add_table(
        rig, (struct bench_table){"copies", "Copies between host and device, GB/s, waiting included", "size",
                                  .columns = {{"pinned_to_device_gb_per_s", "pinned, to GPU"},
                                              {"pinned_to_host_gb_per_s", "to host"},
                                              {"pageable_to_device_gb_per_s", "pageable, to GPU"},
                                              {"pageable_to_host_gb_per_s", "to host"}},
                                  .plotted = true});
    for (int size = 0; size < COPY_SIZES; size++) {
        size_t bytes = copy_bytes(rig, size);
        struct figure *row = bench_add_row(rig->arena, table, arena_printf(rig->arena, "%zu", bytes),
                                           bench_size_label(rig->arena, bytes));
        for (int way = 0; way < COPY_WAYS; way++)
            row[way] = figure_under(bytes, figure_of_rounds(samples->copy_ns[size][way]));
    }

    table = rig_add_table(rig, (struct bench_table){"small_copies", "Each of a queue of 4-byte pinned copies",
                                                    "", .columns = {{"ns", "ns"}}});
    *bench_add_row(rig->arena, table, "to_device", "to GPU") = figure_of_rounds(samples->queued_to_device_ns);
    *bench_add_row(rig->arena, table, "to_host", "to host") = figure_of_rounds(samples->queued_to_host_ns);
}
