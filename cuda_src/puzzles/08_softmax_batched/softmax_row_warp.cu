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
  // TODO: three loops, in which each lane takes every 32nd column.
  // YOUR CODE ENDS HERE
}
