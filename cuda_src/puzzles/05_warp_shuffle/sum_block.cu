// Add up n numbers in three layers: thread, warp, block. *out starts at 0.
// The block's size is a multiple of 32, up to 1024, and need not be a power of two.

#include "operators.cuh"
#include "warp_reduce.cuh"  // the butterfly: warp_reduce(value, Sum())

// Every thread of the block calls it. Thread 0 gets the total; the others may get anything.
__device__ float block_sum(float value) {
  // YOUR CODE STARTS HERE
  // TODO: this is the sum of one warp only.
  return warp_reduce(value, Sum());
  // YOUR CODE ENDS HERE
}

extern "C" __global__ void sum_block(float* out, const float* x, int n) {
  int threads = gridDim.x * blockDim.x;
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += threads) sum += x[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}
