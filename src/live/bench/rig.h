/* The GPU under test, and the ways to time a kernel on it. After a failure these calls do nothing and give
 * absent figures, so a suite reads straight through and its caller looks at `failed` once. */
#pragma once

#include "collect/driver.h"
#include "live/bench/bench.h"
#include "live/bench/kernels.h"

enum { RIG_SAMPLES = 7 };

struct rig {
    struct arena *arena;
    const struct gpu *gpu;
    struct bench_results *results;
    const struct bench_request *request;
    struct host_samples *host_samples; /* host.c's; NULL until it has taken them */
    double cycles_per_ns;              /* measured under load */

    bool failed;
    struct error *err;
    CUdevice device;
    CUcontext context;
    CUevent start, stop;
    CUdeviceptr source, target; /* each of `dram_bytes` */
    uint64_t dram_bytes;        /* a power of two that L2 cannot hold */
    uint64_t l2_bytes;          /* and one that it holds with ease */
};

/* Close it whether or not it fails. */
bool rig_open(struct rig *rig, int ordinal);
void rig_close(struct rig *rig);
/* Starts again in a new context. Kernels and pinned memory go with the old one. */
bool rig_renew(struct rig *rig);

/* True while nothing has failed. */
bool rig_check(struct rig *rig, CUresult result, const char *what);
/* Adds a copy of `table` to the results. */
struct bench_table *rig_add_table(struct rig *rig, struct bench_table table);

struct rig_launch {
    CUfunction kernel;
    uint32_t blocks, threads, shared_bytes;
    void *parameters;
    size_t parameter_bytes; /* without the struct's padding at its end */
};

/* The size of a struct up to the end of its member `last`. */
#define BYTES_THROUGH(type, last) (offsetof(type, last) + sizeof((type *)0)->last)

CUfunction rig_compile(struct rig *rig, const char *ptx);
void rig_launch(struct rig *rig, struct rig_launch launch);
/* Waits for the GPU, and fetches device memory. */
void rig_read(struct rig *rig, void *host, CUdeviceptr device, size_t bytes);

/* Time on the GPU between the two calls' places in its queue. */
void rig_start_timer(struct rig *rig);
double rig_stop_timer_ns(struct rig *rig);

/* The time of one launch. First it doubles `*scale`, which must make the launch longer, until that is too
 * long for the cost of launching to matter. */
struct figure rig_time_ns(struct rig *rig, const struct rig_launch *launch, uint32_t *scale);

struct chain_parameters rig_chain_parameters(const struct rig *rig, const struct chain_step *step);
/* The cycles that one block of `warps` takes for each trip. */
struct figure rig_trip_cycles(struct rig *rig, CUfunction kernel, struct chain_parameters parameters,
                              uint32_t warps);

struct stream {
    enum stream_kind kind;
    uint64_t stride_bytes, footprint_bytes;
    uint32_t accesses; /* of a thread; 0 for the usual number */
    bool one_block;    /* so that one SM works alone */
};

/* Lanes' accesses in a nanosecond. */
struct figure rig_stream_rate(struct rig *rig, struct stream stream);
