// Kernels for `check`. The argument names one. A line marked "NAME: KIND" must be reported under that kind
// when NAME runs; a kernel with no such line is correct.
#include <cooperative_groups.h>

#include <cstdio>
#include <cstring>

constexpr unsigned ALL = 0xffffffffu, WORDS = 1024;
// `data` starts as 1, 2, 3, ...; `fresh` has never been written.
#define KERNEL(name) extern "C" __global__ void name(int *data, int *fresh, long distance)

__constant__ int first_table[4], second_table[4];

KERNEL(into_next_shared_array)
{
    __shared__ int first[32], second[32];
    first[threadIdx.x] = second[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    fresh[threadIdx.x] = first[threadIdx.x + 1]; // into_next_shared_array: out-of-bounds
    data[threadIdx.x] = second[31 - threadIdx.x];
}

KERNEL(into_next_constant)
{
    fresh[threadIdx.x] = first_table[threadIdx.x % 5]; // into_next_constant: out-of-bounds
    data[threadIdx.x] = second_table[threadIdx.x % 4];
}

KERNEL(into_another_allocation)
{
    data[distance + threadIdx.x] = 1; // into_another_allocation: out-of-bounds
}

KERNEL(either_allocation)
{
    int *both[] = {data, fresh};
    (threadIdx.x % 2 ? data : fresh)[threadIdx.x] = 1;
    both[data[100] % 2][200 + threadIdx.x] = 2;
}

KERNEL(carries_on)
{
    int own[4];
    for (int i = 0; i < 4; i++)
        own[i] = data[i];
    data[WORDS + threadIdx.x] = 1;        // carries_on: out-of-bounds
    data[9 + threadIdx.x] = own[data[3]]; // carries_on: out-of-bounds
    data[100 + threadIdx.x] = fresh[0];   // carries_on: uninitialized
}

KERNEL(unwritten_shared)
{
    __shared__ int bins[64];
    if (threadIdx.x < 63)
        bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], data[threadIdx.x]); // unwritten_shared: uninitialized
    fresh[64 * blockIdx.x + threadIdx.x] = bins[threadIdx.x];
}

KERNEL(written_first)
{
    ((char *)fresh)[threadIdx.x] = 1;
    __syncthreads();
    data[threadIdx.x] = fresh[threadIdx.x / 4];
}

KERNEL(overwritten_too_soon)
{
    __shared__ int tile[64];
    int sum = 0;
#pragma unroll 1
    for (int round = 0; round < 3; round++) {
        tile[threadIdx.x] = data[64 * round + threadIdx.x]; // overwritten_too_soon: race
        __syncthreads();
        sum += tile[63 - threadIdx.x]; // overwritten_too_soon: race
    }
    fresh[threadIdx.x] = sum;
}

KERNEL(read_then_written_in_warp)
{
    int first = data[0]; // read_then_written_in_warp: race
    if (threadIdx.x == 0)
        data[0] = first + 1; // read_then_written_in_warp: race
    fresh[threadIdx.x] = first;
}

KERNEL(lanes_store_different_values)
{
    fresh[threadIdx.x / 2] = threadIdx.x; // lanes_store_different_values: race
}

KERNEL(equal_values_and_neighbouring_bytes)
{
    __shared__ short flag;
    flag = 7;
    *fresh = 5;
    ((char *)data)[blockIdx.x * blockDim.x + threadIdx.x] = char(threadIdx.x);
    __syncthreads();
    fresh[1] = flag;
}

KERNEL(one_byte_of_a_word)
{
    if (blockIdx.x == 0)
        fresh[threadIdx.x] = data[threadIdx.x]; // one_byte_of_a_word: race
    else if (threadIdx.x == 0)
        ((char *)data)[6] = 9; // one_byte_of_a_word: race
}

template <unsigned XOR> __device__ void exchange_in_halves(int *data)
{
    __shared__ int box[32];
    box[threadIdx.x] = data[threadIdx.x]; // across_halves: race
    __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
    data[threadIdx.x] = box[threadIdx.x ^ XOR]; // across_halves: race
}

KERNEL(within_halves)
{
    exchange_in_halves<5>(data);
}

KERNEL(across_halves)
{
    exchange_in_halves<16>(data);
}

template <bool FENCE> __device__ void last_block_sums(int *data, int *fresh)
{
    __shared__ bool is_last;
    fresh[blockIdx.x * 64 + threadIdx.x] = threadIdx.x; // without_fence: race
    __syncthreads();
    if (threadIdx.x == 0) {
        if (FENCE)
            __threadfence();
        is_last = atomicAdd(data, 1) == gridDim.x;
    }
    __syncthreads();
    if (is_last)
        data[1 + threadIdx.x] = fresh[threadIdx.x % gridDim.x * 64]; // without_fence: race
}

KERNEL(with_fence)
{
    last_block_sums<true>(data, fresh);
}

KERNEL(without_fence)
{
    last_block_sums<false>(data, fresh);
}

// So many pairs of blocks that on some, one's fence falls just before the other's atomic.
constexpr int PAIRS = 50000;
__device__ int arrivals[PAIRS], halves[2 * PAIRS];

KERNEL(later_of_a_pair)
{
    halves[blockIdx.x] = 1;
    __threadfence();
    if (atomicAdd(&arrivals[blockIdx.x / 2], 1) == 1)
        halves[blockIdx.x] += halves[blockIdx.x ^ 1];
}

KERNEL(under_a_lock)
{
    while (atomicCAS(data, 1, 0) != 1) {
    }
    __threadfence();
    data[1] += threadIdx.x;
    __threadfence();
    atomicExch(data, 1);
}

KERNEL(atomic_beside_plain)
{
    if (threadIdx.x == 0)
        data[0] = 0;    // atomic_beside_plain: race
    atomicAdd(data, 1); // atomic_beside_plain: race
}

KERNEL(volatile_global)
{
    *(volatile int *)data += threadIdx.x;
}

KERNEL(through_named_barrier)
{
    __shared__ int box[32];
    if (threadIdx.x < 32) {
        box[threadIdx.x] = data[threadIdx.x];
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        fresh[threadIdx.x] = box[63 - threadIdx.x];
    }
}

KERNEL(left_early)
{
    __shared__ int tile[64];
    if (threadIdx.x >= 40)
        return;
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads(); // left_early: early-exit
    fresh[threadIdx.x] = tile[39 - threadIdx.x];
}

KERNEL(left_between_trips)
{
    __shared__ int tile[64];
#pragma unroll 1
    for (unsigned threads = blockDim.x; threadIdx.x < threads; threads -= 16) {
        tile[threadIdx.x] = data[threadIdx.x];
        __syncthreads(); // left_between_trips: early-exit
        int other = tile[threads - 1 - threadIdx.x];
        __syncthreads();
        fresh[threadIdx.x] = other;
    }
}

KERNEL(barrier_in_uneven_loop)
{
    int sum = 0;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < 100; i += blockDim.x) {
        sum += data[i];
        __syncthreads(); // barrier_in_uneven_loop: barrier-divergence
    }
    fresh[threadIdx.x] = sum;
}

KERNEL(two_barriers)
{
    if (threadIdx.x < 32) {
        fresh[threadIdx.x] = 1;
        __syncthreads(); // two_barriers: barrier-divergence
        data[threadIdx.x]++;
    } else {
        data[threadIdx.x] *= 3;
        __syncthreads(); // two_barriers: barrier-divergence
    }
}

KERNEL(shuffle_in_branch)
{
    int v = data[threadIdx.x];
    if (threadIdx.x < 20)
        v += __shfl_down_sync(ALL, v, 1); // shuffle_in_branch: barrier-divergence
    fresh[threadIdx.x] = v;
}

KERNEL(tiles_and_masks)
{
    auto tile = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
    int v = data[threadIdx.x];
    unsigned mask = __ballot_sync(ALL, threadIdx.x < 24);
    if (threadIdx.x < 24)
        v += __shfl_sync(mask, v, 0) + tile.shfl_down(v, 1);
    fresh[threadIdx.x] = v;
}

KERNEL(reads_the_copy)
{
    fresh[threadIdx.x] = data[threadIdx.x]; // copy_of_unwritten: uninitialized
}

#define CASE(name) if (std::strcmp(argv[1], #name) == 0)
#define LAUNCH(name, ...) CASE(name) name<<<__VA_ARGS__>>>(data, fresh, fresh - data)

int main(int, char **argv)
{
    int host[WORDS + 1], *data = nullptr, *fresh = nullptr;
    for (unsigned i = 0; i < WORDS; i++)
        host[i] = int(i + 1);
    cudaMalloc(&data, WORDS * 4);
    cudaMalloc(&fresh, WORDS * 4);
    cudaMemcpy(data, host, WORDS * 4, cudaMemcpyHostToDevice);
    LAUNCH(into_next_shared_array, 1, 32);
    LAUNCH(into_next_constant, 1, 32);
    LAUNCH(into_another_allocation, 1, 32);
    LAUNCH(either_allocation, 1, 32);
    LAUNCH(carries_on, 1, 32);
    LAUNCH(unwritten_shared, 3, 64);
    LAUNCH(written_first, 1, 64);
    LAUNCH(overwritten_too_soon, 1, 64);
    LAUNCH(read_then_written_in_warp, 1, 32);
    LAUNCH(lanes_store_different_values, 1, 32);
    LAUNCH(equal_values_and_neighbouring_bytes, 100, 33);
    LAUNCH(one_byte_of_a_word, 2, 32);
    LAUNCH(within_halves, 1, 32);
    LAUNCH(across_halves, 1, 32);
    LAUNCH(with_fence, 8, 64);
    LAUNCH(without_fence, 8, 64);
    LAUNCH(later_of_a_pair, 2 * PAIRS, 1);
    LAUNCH(under_a_lock, 6, 40);
    LAUNCH(atomic_beside_plain, 1, 64);
    LAUNCH(volatile_global, 4, 64);
    LAUNCH(through_named_barrier, 1, 64);
    LAUNCH(left_early, 1, 64);
    LAUNCH(left_between_trips, 1, 64);
    LAUNCH(barrier_in_uneven_loop, 1, 64);
    LAUNCH(two_barriers, 1, 64);
    LAUNCH(shuffle_in_branch, 1, 32);
    LAUNCH(tiles_and_masks, 1, 32);
    CASE(copy_of_unwritten)
    {
        cudaMemcpy(data + 8, fresh + 100, 4, cudaMemcpyDeviceToDevice);
        reads_the_copy<<<1, 32>>>(data, fresh, 0);
    }
    CASE(written_by_another_kernel)
    {
        into_next_constant<<<1, 4>>>(data, fresh, 0);
        reads_the_copy<<<1, 4>>>(fresh, data, 0);
    }
    CASE(long_copy) cudaMemcpy(data + 1, host, WORDS * 4, cudaMemcpyHostToDevice); // long_copy: out-of-bounds
    CASE(unasked) cudaFree(data + 1);                                              // unasked: ignored-error
    CASE(asked) std::puts(cudaGetErrorString(cudaFree(data + 1)));
    std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
    CASE(leak) return 0;
    cudaFree(data);
    cudaFree(fresh);
    CASE(own_status) return 3;
}
