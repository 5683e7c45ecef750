// Kernels that a replay would harm, and one that writes the host's memory.
#include <cstdio>

extern "C" __global__ void talks()
{
    printf("hello\n");
}
extern "C" __global__ void allocates(int *result)
{
    int *volatile block = (int *)malloc(sizeof(int));
    *block = 7;
    *result = *block;
}
extern "C" __global__ void adds(int *result)
{
    *result += 1;
}

int main()
{
    int *result;
    cudaMallocHost(&result, sizeof *result);
    talks<<<1, 1>>>();
    allocates<<<1, 1>>>(result);
    adds<<<1, 1>>>(result);
    cudaError_t error = cudaDeviceSynchronize();
    printf("%d\n", *result);
    return error;
}
