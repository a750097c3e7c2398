// Softmax of each column of a matrix, with one thread for each column. out starts as garbage.

#include <math.h>

extern "C" __global__ void softmax_column_thread(float* out, const float* x, int rows, int cols) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  x += col;  // from here on, x and out point to the top of this thread's column
  out += col;

  // YOUR CODE STARTS HERE
  float max = -INFINITY;
  for (int row = 0; row < rows; ++row) max = fmaxf(max, x[row * cols]);

  float sum = 0.0f;
  for (int row = 0; row < rows; ++row) sum += expf(x[row * cols] - max);

  float scale = 1.0f / sum;
  for (int row = 0; row < rows; ++row) out[row * cols] = expf(x[row * cols] - max) * scale;
  // YOUR CODE ENDS HERE
}
