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
    for (int p = threadIdx.x; p < cols / 4; p += blockDim.x) {
      Floats left = reinterpret_cast<const Floats*>(a_row)[p];
      Floats right = reinterpret_cast<const Floats*>(b_row)[p];
      for (int k = 0; k < 4; ++k) equal &= left[k] == right[k];
    }
    int tail = cols / 4 * 4 + threadIdx.x;
    if (tail < cols) equal &= a_row[tail] == b_row[tail];
    // YOUR CODE ENDS HERE
  }
  // No tree: a thread that found a difference says so. All such threads store the same value and
  // nobody reads it, so their order does not matter.
  if (!equal) *out = 0;
}
