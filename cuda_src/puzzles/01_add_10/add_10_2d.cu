// Add 10 to each element of a matrix, with a 2D grid of 2D blocks: x is the column, y the row.
//
// The matrix lies in memory row after row.

extern "C" __global__ void add_10_2d(float* out, const float* x, int rows, int cols) {
  // YOUR CODE STARTS HERE
  // TODO: find this thread's row and column, guard both, and add 10.
  // YOUR CODE ENDS HERE
}
