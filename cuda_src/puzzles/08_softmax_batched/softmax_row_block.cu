// Softmax of each row of a matrix, with one block for each row. out starts as garbage.
// The block's size is a multiple of 32.

#include "block_reduce.cuh"
#include "operators.cuh"

extern "C" __global__ void softmax_row_block(float* out, const float* x, int cols) {
  x += blockIdx.x * cols;
  out += blockIdx.x * cols;

  // YOUR CODE STARTS HERE
  // TODO: three loops, shared by all the threads of the block.
  // YOUR CODE ENDS HERE
}
