#include "live/bench/rig.h"

#include "base/number.h"
#include "collect/device.h"

enum {
    MIN_ARCH = 60,
    MIN_BUFFER_BYTES = 1 << 20,
    LONG_LAUNCH_NS = 1000000,
    CHAIN_TRIPS = 16,
    MAX_BLOCK_WARPS = 32,
    STREAM_ACCESSES = 8,
};

bool rig_check(struct rig *rig, CUresult result, const char *what)
{
    rig->failed = rig->failed || !driver_check(result, what, rig->err);
    return !rig->failed;
}

static bool choose_device(struct rig *rig, int ordinal)
{
    int count = 0, version = 0;
    if (!driver_load(rig->err) || !rig_check(rig, driver.cuInit(0), "cuInit") ||
        !rig_check(rig, driver.cuDeviceGetCount(&count), "cuDeviceGetCount"))
        return error_prefix(rig->err, "bench needs an NVIDIA GPU");
    if (ordinal >= count)
        return error_set(rig->err, "there is no device %d: CUDA sees %d, numbered from 0", ordinal, count);
    rig->results->gpu = rig->gpu = device_describe(rig->arena, ordinal, rig->err);
    if (!rig->gpu)
        return false;
    if (rig->gpu->arch < MIN_ARCH)
        return error_set(rig->err, "bench needs compute capability 6.0 or later, and the %s is older",
                         rig->gpu->product_name);
    driver.cuDriverGetVersion(&version);
    rig->results->driver_version = version;
    return rig_check(rig, driver.cuDeviceGet(&rig->device, ordinal), "cuDeviceGet");
}

/* Sixteen times L2 leaves few hits in it. A GPU that is short of memory makes do with four times. */
static bool size_buffers(struct rig *rig)
{
    size_t free_bytes = 0, total_bytes = 0;
    uint64_t l2_bytes = rig->gpu->l2_bytes;
    if (!rig_check(rig, driver.cuMemGetInfo(&free_bytes, &total_bytes), "cuMemGetInfo"))
        return false;
    for (rig->l2_bytes = CHAIN_TABLE_BYTES; 2 * rig->l2_bytes <= l2_bytes / 4;)
        rig->l2_bytes *= 2;
    for (rig->dram_bytes = MIN_BUFFER_BYTES; rig->dram_bytes < 16 * l2_bytes;)
        rig->dram_bytes *= 2;
    while (rig->dram_bytes * 9 / 4 > free_bytes && rig->dram_bytes / 2 >= 4 * l2_bytes + MIN_BUFFER_BYTES)
        rig->dram_bytes /= 2;
    if (rig->dram_bytes * 9 / 4 > free_bytes)
        return error_set(rig->err,
                         "bench needs %zu MiB of the GPU's memory and %zu are free; "
                         "`warpsight top` shows who has the rest",
                         (size_t)(rig->dram_bytes * 9 / 4 >> 20), free_bytes >> 20);
    return true;
}

static bool open_context(struct rig *rig)
{
    return rig_check(rig, driver.cuDevicePrimaryCtxRetain(&rig->context, rig->device),
                     "cannot use the GPU") &&
           rig_check(rig, driver.cuCtxSetCurrent(rig->context), "cuCtxSetCurrent") &&
           (rig->dram_bytes || size_buffers(rig)) &&
           rig_check(rig, driver.cuMemAlloc(&rig->source, rig->dram_bytes), "cuMemAlloc") &&
           rig_check(rig, driver.cuMemAlloc(&rig->target, rig->dram_bytes), "cuMemAlloc") &&
           rig_check(rig, driver.cuEventCreate(&rig->start, CU_EVENT_DEFAULT), "cuEventCreate") &&
           rig_check(rig, driver.cuEventCreate(&rig->stop, CU_EVENT_DEFAULT), "cuEventCreate");
}

bool rig_open(struct rig *rig, int ordinal)
{
    return choose_device(rig, ordinal) && open_context(rig);
}

/* Memory, modules and events go with the context. */
void rig_close(struct rig *rig)
{
    if (rig->context)
        driver.cuDevicePrimaryCtxRelease(rig->device);
    rig->context = NULL;
}

bool rig_renew(struct rig *rig)
{
    rig_close(rig);
    return open_context(rig);
}

struct bench_table *rig_add_table(struct rig *rig, struct bench_table table)
{
    struct bench_table *added = arena_clone(rig->arena, &table, 1, sizeof table);
    ARENA_PUSH(rig->arena, rig->results->tables, rig->results->table_count) = added;
    return added;
}

CUfunction rig_compile(struct rig *rig, const char *ptx)
{
    CUmodule module;
    CUfunction kernel = NULL;
    if (!rig->failed &&
        rig_check(rig, driver.cuModuleLoadData(&module, ptx), "the driver cannot compile a kernel"))
        rig_check(rig, driver.cuModuleGetFunction(&kernel, module, BENCH_KERNEL), "cuModuleGetFunction");
    return kernel;
}

void rig_launch(struct rig *rig, struct rig_launch launch)
{
    void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch.parameters, CU_LAUNCH_PARAM_BUFFER_SIZE,
                      &launch.parameter_bytes, CU_LAUNCH_PARAM_END};
    if (!rig->failed)
        rig_check(rig,
                  driver.cuLaunchKernel(launch.kernel, launch.blocks, 1, 1, launch.threads, 1, 1,
                                        launch.shared_bytes, NULL, NULL, launch.parameters ? packed : NULL),
                  "cuLaunchKernel");
}

void rig_read(struct rig *rig, void *host, CUdeviceptr device, size_t bytes)
{
    if (rig->failed || !rig_check(rig, driver.cuMemcpyDtoH(host, device, bytes), "a kernel failed"))
        memset(host, 0, bytes);
}

void rig_start_timer(struct rig *rig)
{
    rig_check(rig, driver.cuEventRecord(rig->start, NULL), "cuEventRecord");
}

double rig_stop_timer_ns(struct rig *rig)
{
    float ms = 0;
    if (rig_check(rig, driver.cuEventRecord(rig->stop, NULL), "cuEventRecord") &&
        rig_check(rig, driver.cuCtxSynchronize(), "a kernel failed"))
        rig_check(rig, driver.cuEventElapsedTime(&ms, rig->start, rig->stop), "cuEventElapsedTime");
    return 1e6 * ms;
}

/* The launch before the timed one fills the caches, and keeps the GPU busy while the host queues the rest. */
static double time_once_ns(struct rig *rig, const struct rig_launch *launch)
{
    rig_launch(rig, *launch);
    rig_start_timer(rig);
    rig_launch(rig, *launch);
    return rig_stop_timer_ns(rig);
}

struct figure rig_time_ns(struct rig *rig, const struct rig_launch *launch, uint32_t *scale)
{
    while (time_once_ns(rig, launch) < LONG_LAUNCH_NS && !rig->failed && *scale < INT32_MAX / 2)
        *scale *= 2;
    double samples[RIG_SAMPLES];
    for (int i = 0; i < RIG_SAMPLES; i++)
        samples[i] = time_once_ns(rig, launch);
    return figure_of(samples, RIG_SAMPLES);
}

struct chain_parameters rig_chain_parameters(const struct rig *rig, const struct chain_step *step)
{
    return (struct chain_parameters){.stamps = rig->target,
                                     .results = rig->target + rig->dram_bytes / 2,
                                     .table = number_round_up(rig->source, CHAIN_TABLE_BYTES),
                                     .seed = step->seed,
                                     .a = step->a,
                                     .b = step->b,
                                     .lane_step = 1,
                                     .trips = CHAIN_TRIPS};
}

struct figure rig_trip_cycles(struct rig *rig, CUfunction kernel, struct chain_parameters parameters,
                              uint32_t warps)
{
    double samples[RIG_SAMPLES];
    for (int i = 0; i < RIG_SAMPLES; i++) {
        struct warp_stamp stamps[MAX_BLOCK_WARPS];
        rig_launch(rig, (struct rig_launch){kernel, 1, warps * WARP_LANES, 0, &parameters,
                                            BYTES_THROUGH(struct chain_parameters, trips)});
        rig_read(rig, stamps, parameters.stamps, warps * sizeof *stamps);
        uint64_t start = UINT64_MAX, end = 0;
        for (uint32_t warp = 0; warp < warps; warp++) {
            start = stamps[warp].start_cycle < start ? stamps[warp].start_cycle : start;
            end = stamps[warp].end_cycle > end ? stamps[warp].end_cycle : end;
        }
        samples[i] = (double)(end - start) / parameters.trips;
    }
    return figure_of(samples, RIG_SAMPLES);
}

struct figure rig_stream_rate(struct rig *rig, struct stream stream)
{
    uint32_t accesses = stream.accesses ? stream.accesses : STREAM_ACCESSES;
    uint64_t block_bytes = stream.stride_bytes * accesses * STREAM_THREADS;
    uint32_t covering_blocks =
        block_bytes ? number_round_up(stream.footprint_bytes, block_bytes) / block_bytes : 1;
    struct stream_parameters parameters = {.source = rig->source,
                                           .target = rig->target,
                                           .stride_bytes = stream.stride_bytes,
                                           .mask = stream.footprint_bytes - 1,
                                           .value = 1,
                                           .trips = stream.one_block ? covering_blocks : 1};
    struct rig_launch launch = {
        rig_compile(rig, stream_ptx(rig->arena, rig->gpu->arch, stream.kind, accesses)),
        stream.one_block ? 1 : covering_blocks,
        STREAM_THREADS,
        0,
        &parameters,
        BYTES_THROUGH(struct stream_parameters, trips)};
    rig_check(rig, driver.cuMemsetD8(rig->source, 0, stream.footprint_bytes), "cuMemsetD8");
    struct figure ns = rig_time_ns(rig, &launch, stream.one_block ? &parameters.trips : &launch.blocks);
    return figure_under((double)launch.blocks * parameters.trips * accesses * STREAM_THREADS, ns);
}
