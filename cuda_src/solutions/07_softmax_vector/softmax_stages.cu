// Softmax of n numbers with the whole GPU, in three launches of the same grid.
// out starts as garbage. So do maxima and sums, which have a place for each block.
// The block's size is a multiple of 32.

#include "block_reduce.cuh"
#include "operators.cuh"

// Every thread calls it, and gets all the blocks' results of the last launch, combined.
template <class Op>
__device__ float combine(const float* per_block, Op op) {
  float result = op.identity();
  for (int b = threadIdx.x; b < gridDim.x; b += blockDim.x) result = op(result, per_block[b]);
  return block_reduce(result, op);
}

__device__ int first_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int grid_threads() { return gridDim.x * blockDim.x; }

// Stage 1: each block's largest element goes to maxima.
extern "C" __global__ void find_maxima(float* maxima, const float* x, int n) {
  float max = -INFINITY;
  for (int i = first_index(); i < n; i += grid_threads()) max = fmaxf(max, x[i]);
  max = block_reduce(max, Max());
  if (threadIdx.x == 0) maxima[blockIdx.x] = max;
}

// Stage 2: exp(x - the overall max) goes to out, and each block's sum of those to sums.
extern "C" __global__ void exponentiate(float* out, float* sums, const float* x,
                                        const float* maxima, int n) {
  // YOUR CODE STARTS HERE
  float max = combine(maxima, Max());
  float sum = 0.0f;
  for (int i = first_index(); i < n; i += grid_threads()) {
    float e = expf(x[i] - max);
    out[i] = e;
    sum += e;
  }
  sum = block_reduce(sum, Sum());
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
  // YOUR CODE ENDS HERE
}

// Stage 3: out is divided by the overall sum.
extern "C" __global__ void normalize(float* out, const float* sums, int n) {
  // YOUR CODE STARTS HERE
  float scale = 1.0f / combine(sums, Sum());
  for (int i = first_index(); i < n; i += grid_threads()) out[i] *= scale;
  // YOUR CODE ENDS HERE
}
