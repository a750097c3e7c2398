// Softmax of each row of a matrix, with one thread for each row. out starts as garbage.

#include <math.h>

extern "C" __global__ void softmax_row_thread(float* out, const float* x, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;  // from here on, x and out are this thread's row
  out += row * cols;

  // YOUR CODE STARTS HERE
  float max = -INFINITY;
  for (int col = 0; col < cols; ++col) max = fmaxf(max, x[col]);

  float sum = 0.0f;
  for (int col = 0; col < cols; ++col) sum += expf(x[col] - max);

  float scale = 1.0f / sum;
  for (int col = 0; col < cols; ++col) out[col] = expf(x[col] - max) * scale;
  // YOUR CODE ENDS HERE
}
