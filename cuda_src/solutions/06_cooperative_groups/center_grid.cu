// Subtract from n numbers their mean, in one cooperative launch.
// out starts as garbage, and so does partials, which has a place for each block.
// The block's size is a multiple of 32.

#include <cooperative_groups.h>

#include "block_reduce.cuh"
#include "operators.cuh"

namespace cg = cooperative_groups;

extern "C" __global__ void center_grid(float* out, const float* x, int n, float* partials) {
  int first = blockIdx.x * blockDim.x + threadIdx.x;
  int threads = gridDim.x * blockDim.x;

  float sum = 0.0f;
  for (int i = first; i < n; i += threads) sum += x[i];
  sum = block_reduce(sum, Sum());
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;

  // YOUR CODE STARTS HERE
  cg::this_grid().sync();  // every block's sum is written

  float total = 0.0f;
  for (int block = threadIdx.x; block < gridDim.x; block += blockDim.x) total += partials[block];
  total = block_reduce(total, Sum());
  // YOUR CODE ENDS HERE

  float mean = total / n;
  for (int i = first; i < n; i += threads) out[i] = x[i] - mean;
}
