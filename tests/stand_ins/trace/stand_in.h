/* How the program makes the stand-in for CUPTI report work. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

void stand_in_report(const void *activity, size_t bytes);
void stand_in_drop(size_t records);
/* Tells the subscriber that cudaDeviceSynchronize is returning. */
void stand_in_synchronize(void);
/* Does what CUPTI does around cuLaunchKernel. A CUfunction is its kernel's name. */
void stand_in_launch(const cuLaunchKernel_params *launch, CUresult result);
/* Makes a graph with `nodes` nodes like `kernel` and launches it, as far as CUPTI shows that. */
struct stand_in_graph {
    size_t nodes;
    CUDA_KERNEL_NODE_PARAMS kernel;
};
void stand_in_launch_graph(struct stand_in_graph *graph);
void stand_in_load(const char *cubin, size_t bytes);
/* Tells the range profiler of a launch. True when that replays it. */
bool stand_in_replay(const char *kernel);
