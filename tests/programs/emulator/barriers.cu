// Barriers in kernels whose blocks all do the same. The argument is the number of blocks. For each kernel it
// prints a hash of the first block's results, and how many blocks differ from that one;
// barriers.h200.txt is what an H200 printed.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr unsigned THREADS = 160;

__device__ unsigned &result(unsigned *results)
{
    return results[blockIdx.x * THREADS + threadIdx.x];
}

// Each thread of the first `threads` adds a value from another warp to its own.
__device__ unsigned exchange(unsigned value, unsigned threads)
{
    __shared__ unsigned cells[THREADS];
    cells[threadIdx.x] = value;
    __syncthreads();
    value = value * 3 + cells[(threadIdx.x + 37) % threads];
    __syncthreads();
    return value;
}

extern "C" __global__ void together(unsigned *results)
{
    unsigned value = threadIdx.x;
    for (unsigned trip = 0; trip < blockDim.x / 16; trip++)
        value = exchange(value, blockDim.x);
    result(results) = value;
}

// Fewer lanes work at each step, so warps split and join between barriers.
extern "C" __global__ void tree(unsigned *results)
{
    __shared__ unsigned sums[128];
    sums[threadIdx.x] = threadIdx.x * threadIdx.x;
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    result(results) = sums[threadIdx.x];
}

// The last warp leaves while the others wait.
extern "C" __global__ void last_leaves(unsigned *results)
{
    unsigned value = threadIdx.x;
    for (unsigned threads = blockDim.x; threadIdx.x < threads; threads -= 32)
        result(results) = value = exchange(value, threads);
}

// The first warp leaves before the others arrive.
extern "C" __global__ void first_leaves(unsigned *results)
{
    __shared__ unsigned cells[THREADS];
    cells[threadIdx.x] = threadIdx.x;
    for (unsigned trip = 0; trip <= threadIdx.x / 32; trip++) {
        __syncthreads();
        unsigned other = cells[THREADS - 1 - trip];
        __syncthreads();
        cells[threadIdx.x] += other;
    }
    result(results) = cells[threadIdx.x];
}

__device__ __noinline__ unsigned exchange_or_leave(unsigned value, unsigned threads)
{
    if (threadIdx.x >= threads)
        asm volatile("exit;");
    return exchange(value, threads);
}

extern "C" __global__ void leaves_in_callee(unsigned *results)
{
    unsigned value = threadIdx.x;
    for (unsigned threads = blockDim.x; threads; threads -= 32)
        result(results) = value = exchange_or_leave(value, threads);
}

extern "C" __global__ void votes(unsigned *results)
{
    unsigned value = threadIdx.x;
    for (unsigned trip = 0; trip < blockDim.x / 32; trip++)
        value = exchange(value + __syncthreads_count(value % 3 == 0), blockDim.x);
    result(results) = value;
}

// The last warp hands values to the first through a barrier of their own, while the rest wait at barrier 0.
extern "C" __global__ void named(unsigned *results)
{
    __shared__ unsigned handed[32];
    unsigned value = threadIdx.x;
    for (unsigned trip = 0; trip < blockDim.x / 32; trip++) {
        if (threadIdx.x >= THREADS - 32) {
            handed[threadIdx.x % 32] = value;
            asm volatile("bar.arrive 1, 64;" ::: "memory");
        } else if (threadIdx.x < 32) {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            value += handed[threadIdx.x];
        }
        value = exchange(value, blockDim.x);
    }
    result(results) = value;
}

// Barrier 0 is used with a count and without, by turns.
extern "C" __global__ void counted(unsigned *results)
{
    __shared__ unsigned cells[THREADS];
    unsigned value = threadIdx.x;
    for (unsigned trip = 0; trip < blockDim.x / 32; trip++) {
        cells[threadIdx.x] = value;
        asm volatile("bar.sync 0, %0;" ::"n"(THREADS) : "memory");
        value += cells[(threadIdx.x + 37) % THREADS];
        __syncthreads();
    }
    result(results) = value;
}

// The second warp waits for the last, while the others are already at the barrier.
extern "C" __global__ void polls(unsigned *results)
{
    __shared__ volatile unsigned flag;
    flag = 0;
    __syncthreads();
    unsigned value = threadIdx.x;
    for (unsigned trip = 1; trip < blockDim.x / 32; trip++) {
        if (threadIdx.x / 32 == 1)
            while (flag != trip)
                continue;
        if (threadIdx.x >= THREADS - 32)
            flag = trip;
        value = exchange(value, blockDim.x);
    }
    result(results) = value;
}

static void run(const char *name, void (*kernel)(unsigned *), unsigned blocks, unsigned threads)
{
    std::vector<unsigned> results(blocks * THREADS);
    size_t bytes = results.size() * sizeof results[0];
    unsigned *on_device = nullptr, hash = 0, differing = 0;
    cudaMalloc(&on_device, bytes);
    cudaMemset(on_device, 0, bytes);
    kernel<<<blocks, threads>>>(on_device);
    cudaError_t error = cudaMemcpy(results.data(), on_device, bytes, cudaMemcpyDeviceToHost);
    for (unsigned i = 0; i < THREADS; i++)
        hash = hash * 31 + results[i];
    for (unsigned block = 1; block < blocks; block++)
        differing += std::memcmp(&results[0], &results[block * THREADS], bytes / blocks) != 0;
    std::printf("%s of %u: %s, %08x, %u differ\n", name, threads, cudaGetErrorName(error), hash, differing);
    cudaFree(on_device);
}

#define RUN(kernel, threads) run(#kernel, kernel, std::atoi(argv[1]), threads)

int main(int, char **argv)
{
    RUN(together, THREADS);
    RUN(together, THREADS - 9);
    RUN(tree, 128);
    RUN(last_leaves, THREADS);
    RUN(first_leaves, THREADS);
    RUN(leaves_in_callee, THREADS);
    RUN(votes, THREADS);
    RUN(named, THREADS);
    RUN(counted, THREADS);
    RUN(polls, THREADS);
}
