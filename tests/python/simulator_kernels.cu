// Kernels for nvcc to compile, so that the simulator is checked on PTX that is not ours.
#include <cassert>
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void

// The library's slow paths use local arrays, tables, carries and calls.
KERNEL math(const double *in, float *singles, double *doubles)
{
    double x = in[threadIdx.x];
    float y = (float)x;
    float *s = singles + 6 * threadIdx.x;
    double *d = doubles + 6 * threadIdx.x;
    s[0] = sinf(y), s[1] = logf(y), s[2] = powf(y, 0.3f), s[3] = erff(y);
    s[4] = atanf(y), s[5] = fmodf(y, 3.25f);
    d[0] = sin(x), d[1] = log(x), d[2] = pow(x, 0.3), d[3] = erf(x);
    d[4] = atan(x), d[5] = fmod(x, 3.25);
}

KERNEL sum(const int *in, int count, int *total)
{
    __shared__ int partial[8];
    int own = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        own += in[i];
    for (int distance = 16; distance; distance /= 2)
        own += __shfl_down_sync(~0u, own, distance);
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x < 8)
        atomicAdd(total, partial[threadIdx.x]);
}

KERNEL histogram(const unsigned char *in, unsigned *counts)
{
    __shared__ unsigned bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[in[blockIdx.x * 256 + threadIdx.x]], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

KERNEL transpose(const short *in, short *out)
{
    __shared__ short tile[16][17];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[(blockIdx.y * 16 + y) * 32 + blockIdx.x * 16 + x];
    __syncthreads();
    out[(blockIdx.x * 16 + y) * 32 + blockIdx.y * 16 + x] = tile[x][y];
}

struct journey {
    long long peak;
    int steps;
};

__device__ __noinline__ journey collatz(long long n)
{
    journey j = {n, 0};
    for (; n != 1; j.steps++) {
        n = n % 2 ? 3 * n + 1 : n / 2;
        j.peak = n > j.peak ? n : j.peak;
    }
    return j;
}

KERNEL calls(long long *out)
{
    int n = threadIdx.x + 1;
    out[threadIdx.x] = n % 3 ? collatz(n).steps : -collatz(n + 1).peak;
}

// Each block waits for the one after it.
KERNEL chain(volatile int *links)
{
    if (threadIdx.x == 0) {
        int next = blockIdx.x + 1 == gridDim.x;
        while (!next)
            next = links[blockIdx.x + 1];
        __threadfence();
        links[blockIdx.x] = next + 1;
    }
}

KERNEL halves(const __half2 *in, __half2 *squares, __nv_bfloat162 *widened)
{
    __half2 x = in[threadIdx.x];
    squares[threadIdx.x] = __hmul2(x, x);
    widened[threadIdx.x] = __float22bfloat162_rn(__half22float2(x));
}

KERNEL talk(int limit)
{
    printf("%s %u: %.1f\n", "thread", threadIdx.x, threadIdx.x / 2.0);
    assert(threadIdx.x < limit);
}
