/* What a cubin says of its kernels. */
#pragma once

#include "base/error.h"
#include "base/map.h"

#include <stdint.h>

struct cubin_kernel {
    uint32_t registers;           /* as `ptxas -v` gives it; an H100 reports at least 16 for a launch */
    uint32_t static_shared_bytes; /* as cudaFuncGetAttributes gives it: without the system's reserve */
    uint32_t barriers;
    /* The kernel's own local memory for each thread: its arrays and its spills. Without -rdc, ptxas may
     * fold in those of the functions that it calls. */
    uint32_t frame_bytes;
};

/* Fails when the cubin is damaged or has no such kernel. */
bool cubin_find_kernel(struct span cubin, const char *symbol, struct cubin_kernel *kernel, struct error *err);

/* What the driver does not tell of a cubin's functions, for all of them in one pass. The keys are symbols. */
struct cubin_survey {
    struct map barriers;       /* of those that use more than one */
    struct map tensor_copiers; /* those with a cp.async.bulk.tensor */
    bool debug_build;          /* nvcc -G */
};

/* It lives in `arena`. A damaged cubin gives an empty one. */
struct cubin_survey cubin_survey(struct arena *arena, struct span cubin);

/* What the driver does for a kernel while it runs. */
enum service { SERVICE_PRINTF = 1, SERVICE_HEAP = 2 };

/* Adds each function that uses a service, under its symbol, with the sum of those that it uses. Functions of
 * one name in several cubins count as one. */
void cubin_list_services(struct span cubin, struct map *services);
