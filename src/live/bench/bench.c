#include "live/bench/bench.h"

#include "live/bench/suites.h"

const struct bench_suite bench_suites[BENCH_SUITE_COUNT] = {
    {"arithmetic", "latency and rate of instructions, against parallelism", measure_arithmetic},
    {"memory", "latency and bandwidth of shared memory, L1, L2 and DRAM", measure_memory},
    {"strides", "the cost of each stride and bank conflict", measure_strides},
    {"atomics", "on one address and on many", measure_atomics},
    {"launches", "the cost of a launch and of a block", measure_launches},
    {"copies", "between host and device", measure_copies},
    {"scheduler", "which SM gets each block", measure_scheduler},
};

bool suite_is_wanted(const struct rig *rig, void (*measure)(struct rig *rig))
{
    for (int i = 0; i < BENCH_SUITE_COUNT; i++)
        if (bench_suites[i].measure == measure)
            return rig->request->suites[i];
    return false;
}

const struct bench_results *bench_run(struct arena *arena, const struct bench_request *request,
                                      struct error *err)
{
    struct rig rig = {
        .arena = arena, .results = ARENA_NEW(arena, struct bench_results, 1), .request = request, .err = err};
    bool opened = rig_open(&rig, request->device);
    if (opened)
        measure_clock(&rig);
    for (int i = 0; i < BENCH_SUITE_COUNT && opened && !rig.failed; i++)
        if (request->suites[i])
            bench_suites[i].measure(&rig);
    rig_close(&rig);
    return opened && !rig.failed ? rig.results : NULL;
}
