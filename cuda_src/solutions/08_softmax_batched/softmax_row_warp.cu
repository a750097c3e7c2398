// Softmax of each row of a matrix, with one warp for each row. out starts as garbage.
// The block's size is a multiple of 32.

#include "operators.cuh"
#include "warp_reduce.cuh"

extern "C" __global__ void softmax_row_warp(float* out, const float* x, int rows, int cols) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / kWarpSize;
  if (row >= rows) return;  // a warp leaves as one
  x += row * cols;
  out += row * cols;

  // YOUR CODE STARTS HERE
  int lane = threadIdx.x % kWarpSize;
  float max = -INFINITY;
  for (int col = lane; col < cols; col += kWarpSize) max = fmaxf(max, x[col]);
  max = warp_reduce(max, Max());

  float sum = 0.0f;
  for (int col = lane; col < cols; col += kWarpSize) sum += expf(x[col] - max);
  float scale = 1.0f / warp_reduce(sum, Sum());

  for (int col = lane; col < cols; col += kWarpSize) out[col] = expf(x[col] - max) * scale;
  // YOUR CODE ENDS HERE
}
