// Add 10 to each element of a matrix, with a 2D grid of 2D blocks: x is the column, y the row.
//
// The matrix lies in memory row after row.

extern "C" __global__ void add_10_2d(float* out, const float* x, int rows, int cols) {
  // YOUR CODE STARTS HERE
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols) {
    int i = row * cols + col;
    out[i] = x[i] + 10.0f;
  }
  // YOUR CODE ENDS HERE
}
