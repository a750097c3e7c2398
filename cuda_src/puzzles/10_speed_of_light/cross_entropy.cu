// The loss of a classifier: for each row, -log(softmax(row)[label]). A block takes a row.
// cols is a multiple of 4. out has a place for each row, and starts as garbage.
// x starts on a multiple of 16 bytes. The block's size is a multiple of 32.

#include "block_reduce.cuh"
#include "max_sum.cuh"
#include "pack.cuh"

using Floats = Pack<float, 4>;

extern "C" __global__ void cross_entropy(float* out, const float* x, const int* labels, int cols) {
  const float* row = x + blockIdx.x * cols;
  // YOUR CODE STARTS HERE
  // TODO: summarize the row, and let one thread store its loss.
  // YOUR CODE ENDS HERE
}
