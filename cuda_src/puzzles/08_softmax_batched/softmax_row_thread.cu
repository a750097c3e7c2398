// Softmax of each row of a matrix, with one thread for each row. out starts as garbage.

#include <math.h>

extern "C" __global__ void softmax_row_thread(float* out, const float* x, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;  // from here on, x and out are this thread's row
  out += row * cols;

  // YOUR CODE STARTS HERE
  // TODO: the max, then the sum, then the outputs.
  // YOUR CODE ENDS HERE
}
