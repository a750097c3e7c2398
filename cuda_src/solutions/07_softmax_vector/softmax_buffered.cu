// Softmax of n numbers that reads x only once. Each block works against the max of its own tile,
// and is corrected afterwards. All outputs and buffers start as garbage.
// The block's size is a multiple of 32, and launch 2's is four times that of the others.

#include <float.h>

#include "block_reduce.cuh"
#include "operators.cuh"

constexpr int kPerThread = 8;

__device__ int element(int k) { return (blockIdx.x * kPerThread + k) * blockDim.x + threadIdx.x; }

// Launch 1, a block a tile: exp(x - the tile's max) goes to out, and that max and the tile's sum
// go to the buffers.
extern "C" __global__ void exponentiate_tiles(float* out, float* maxima, float* sums,
                                              const float* x, int n) {
  float values[kPerThread];
  float max = -FLT_MAX;  // finite, so that a tile of nothing but -inf gives zeros and not NaN
  for (int k = 0; k < kPerThread; ++k) {
    values[k] = element(k) < n ? x[element(k)] : -INFINITY;
    max = fmaxf(max, values[k]);
  }
  max = block_reduce(max, Max());

  float sum = 0.0f;
  for (int k = 0; k < kPerThread; ++k) {
    float e = expf(values[k] - max);
    if (element(k) < n) out[element(k)] = e;
    sum += e;
  }
  sum = block_reduce(sum, Sum());
  if (threadIdx.x == 0) {
    maxima[blockIdx.x] = max;
    sums[blockIdx.x] = sum;
  }
}

// Launch 2, a single block: works out the factor that turns each tile of out into the answer.
extern "C" __global__ void find_factors(float* factors, const float* maxima, const float* sums,
                                        int tiles) {
  // YOUR CODE STARTS HERE
  float max = -INFINITY;
  for (int t = threadIdx.x; t < tiles; t += blockDim.x) max = fmaxf(max, maxima[t]);
  max = block_reduce(max, Max());

  // exp(x - tile's max) * exp(tile's max - max) = exp(x - max)
  float sum = 0.0f;
  for (int t = threadIdx.x; t < tiles; t += blockDim.x) sum += sums[t] * expf(maxima[t] - max);
  sum = block_reduce(sum, Sum());

  for (int t = threadIdx.x; t < tiles; t += blockDim.x) factors[t] = expf(maxima[t] - max) / sum;
  // YOUR CODE ENDS HERE
}

// Launch 3, a block a tile.
extern "C" __global__ void rescale_tiles(float* out, const float* factors, int n) {
  float factor = factors[blockIdx.x];
  float values[kPerThread];  // all the loads come before the first store, so they overlap
  for (int k = 0; k < kPerThread; ++k) values[k] = element(k) < n ? out[element(k)] : 0.0f;
  for (int k = 0; k < kPerThread; ++k) {
    if (element(k) < n) out[element(k)] = values[k] * factor;
  }
}
