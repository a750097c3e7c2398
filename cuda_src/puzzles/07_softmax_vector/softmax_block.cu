// Softmax of n numbers in a single block: out[i] = exp(x[i]) / (the sum of all those exponentials).
// out starts as garbage. The block's size is a multiple of 32.

#include "block_reduce.cuh"
#include "operators.cuh"

extern "C" __global__ void softmax_block(float* out, const float* x, int n) {
  // YOUR CODE STARTS HERE
  // TODO: try this on [1000, 1001, 1002].
  float sum = 0.0f;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += expf(x[i]);
  sum = block_reduce(sum, Sum());

  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = expf(x[i]) / sum;
  // YOUR CODE ENDS HERE
}
