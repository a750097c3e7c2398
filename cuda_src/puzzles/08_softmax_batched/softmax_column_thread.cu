// Softmax of each column of a matrix, with one thread for each column. out starts as garbage.

#include <math.h>

extern "C" __global__ void softmax_column_thread(float* out, const float* x, int rows, int cols) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  x += col;  // from here on, x and out point to the top of this thread's column
  out += col;

  // YOUR CODE STARTS HERE
  // TODO: as softmax_row_thread, but the elements are `cols` apart.
  // YOUR CODE ENDS HERE
}
