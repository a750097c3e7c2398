// Softmax of each row of a matrix, with one block for each row. out starts as garbage.
// The block's size is a multiple of 32.

#include "block_reduce.cuh"
#include "operators.cuh"

extern "C" __global__ void softmax_row_block(float* out, const float* x, int cols) {
  x += blockIdx.x * cols;
  out += blockIdx.x * cols;

  // YOUR CODE STARTS HERE
  float max = -INFINITY;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) max = fmaxf(max, x[col]);
  max = block_reduce(max, Max());

  float sum = 0.0f;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) sum += expf(x[col] - max);
  float scale = 1.0f / block_reduce(sum, Sum());

  for (int col = threadIdx.x; col < cols; col += blockDim.x) out[col] = expf(x[col] - max) * scale;
  // YOUR CODE ENDS HERE
}
