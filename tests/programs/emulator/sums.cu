// Addresses that are an array's start plus an offset, in the ways that could mislead an emulator which leaves
// the sum to the access. Word i of the array holds i. Each kernel prints what its threads found.
#include <cstdio>
#include <numeric>

constexpr int THREADS = 64, WORDS = 256;

// Runs PTX in which %1 is the array, `at` the thread's own offset in it, and %0 what it finds.
#define KERNEL(name, text)                                                                                   \
    extern "C" __global__ void name(const unsigned *words, unsigned *found)                                  \
    {                                                                                                        \
        unsigned value = 0;                                                                                  \
        asm volatile("{ .reg .u64 start, at, sum, other; .reg .u32 word; .reg .pred p;"                      \
                     "cvta.to.global.u64 start, %1; mul.wide.u32 at, %2, 4;" text "}"                        \
                     : "+r"(value)                                                                           \
                     : "l"(words), "r"(threadIdx.x));                                                        \
        found[threadIdx.x] = value;                                                                          \
    }

KERNEL(twice, "add.s64 sum, at, start; ld.global.u32 word, [sum]; ld.global.nc.u32 %0, [sum + 8];"
              "add.u32 %0, %0, word;")
KERNEL(offset_changes, "add.s64 sum, start, at; add.s64 at, at, 40; ld.global.u32 %0, [sum];")
KERNEL(offset_dies, "add.s64 sum, start, at; mul.wide.u32 other, %2, 8; cvt.u32.u64 word, other;"
                    "bar.sync 0; ld.global.u32 %0, [sum]; add.u32 %0, %0, word;")
KERNEL(loads_its_offset, "add.s64 sum, start, at; ld.global.u32 at, [sum + 4]; cvt.u32.u64 %0, at;")
KERNEL(sum_is_a_value, "add.s64 sum, start, at; ld.global.u32 %0, [sum]; sub.s64 other, sum, start;"
                       "cvt.u32.u64 word, other; add.u32 %0, %0, word;")
KERNEL(start_differs_by_lane, "mov.u32 word, %%laneid; mad.wide.u32 other, word, 4, start;"
                              "add.s64 sum, other, at; ld.global.u32 %0, [sum];")
KERNEL(some_lanes, "add.s64 sum, start, at; setp.ge.u32 p, %2, 40; @p ld.global.u32 %0, [sum];")
KERNEL(from_the_last_trip, "mov.u32 word, 0; AGAIN: setp.ne.u32 p, word, 0; @p ld.global.u32 %0, [sum];"
                           "add.s64 sum, start, at; add.s64 at, at, 4; add.u32 word, word, 1;"
                           "setp.lt.u32 p, word, 3; @p bra AGAIN;")

#define RUN(kernel)                                                                                          \
    kernel<<<1, THREADS>>>(words, words + WORDS);                                                            \
    cudaMemcpy(host, words + WORDS, THREADS * sizeof *host, cudaMemcpyDeviceToHost);                         \
    std::printf(#kernel);                                                                                    \
    for (int i = 0; i < THREADS; i++)                                                                        \
        std::printf(" %u", host[i]);                                                                         \
    std::puts("")

int main()
{
    unsigned host[WORDS], *words = nullptr;
    std::iota(host, host + WORDS, 0);
    cudaMalloc(&words, 2 * sizeof host);
    cudaMemcpy(words, host, sizeof host, cudaMemcpyHostToDevice);
    RUN(twice);
    RUN(offset_changes);
    RUN(offset_dies);
    RUN(loads_its_offset);
    RUN(sum_is_a_value);
    RUN(start_differs_by_lane);
    RUN(some_lanes);
    RUN(from_the_last_trip);
}
