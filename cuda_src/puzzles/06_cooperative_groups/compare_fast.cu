// Are two matrices equal? As fast as memory can deliver them. start sets *out to 1.
//
// Every row starts on a multiple of 16 bytes, because both pitches are multiples of 4.
// cols is anything. Each block takes whole rows, and has 4 threads or more.

#include "pack.cuh"

using Floats = Pack<float, 4>;

extern "C" __global__ void start(int* out) { *out = 1; }

extern "C" __global__ void compare_fast(int* out, const float* a, const float* b, int rows,
                                        int cols, int a_pitch, int b_pitch) {
  bool equal = true;
  for (int row = blockIdx.x; row < rows; row += gridDim.x) {
    const float* a_row = a + row * a_pitch;
    const float* b_row = b + row * b_pitch;
    // YOUR CODE STARTS HERE
    // TODO: four elements with each load.
    for (int col = threadIdx.x; col < cols; col += blockDim.x) {
      equal &= a_row[col] == b_row[col];
    }
    // YOUR CODE ENDS HERE
  }
  // No tree: a thread that found a difference says so. All such threads store the same value and
  // nobody reads it, so their order does not matter.
  if (!equal) *out = 0;
}
