// Softmax of each column of a matrix. A block takes a strip of 32 columns: threadIdx.x is the
// column, and the blockDim.y threads below each other share its rows. There are up to 32 of them,
// and their number need not be a power of two.
// out starts as garbage.

#include "max_sum.cuh"

constexpr int kStrip = 32;

extern "C" __global__ void softmax_columns(float* __restrict__ out, const float* __restrict__ x,
                                           int rows, int cols) {
  __shared__ MaxSum partials[32][kStrip];
  int col = blockIdx.x * kStrip + threadIdx.x;
  int my_rows = col < cols ? rows : 0;  // a spare column has no rows, but comes to the barrier
  Merge merge;
  MaxSum column = merge.identity();

  // YOUR CODE STARTS HERE
  MaxSum seen = merge.identity();
  for (int row = threadIdx.y; row < my_rows; row += blockDim.y) {
    seen = merge(seen, {x[row * cols + col], 1.0f});
  }
  // A column's threads are in different warps, so they meet in shared memory.
  partials[threadIdx.y][threadIdx.x] = seen;
  __syncthreads();  // every thread's summary is written
  for (int y = 0; y < blockDim.y; ++y) column = merge(column, partials[y][threadIdx.x]);
  // YOUR CODE ENDS HERE

  float scale = 1.0f / column.sum;
  for (int row = threadIdx.y; row < my_rows; row += blockDim.y) {
    out[row * cols + col] = expf(x[row * cols + col] - column.max) * scale;
  }
}
