// Add up n numbers as fast as memory can deliver them. *out starts at 0.
// x starts on a multiple of 16 bytes, and n is anything. The block's size is a multiple of 32.

#include "block_reduce.cuh"  // your block_sum, for any operator
#include "operators.cuh"
#include "pack.cuh"

using Floats = Pack<float, 4>;

extern "C" __global__ void sum_fast(float* out, const float* x, int n) {
  int first = blockIdx.x * blockDim.x + threadIdx.x;
  int threads = gridDim.x * blockDim.x;
  float sum = 0.0f;

  // YOUR CODE STARTS HERE
  int packs = n / 4;
  for (int p = first; p < packs; p += threads) {
    Floats pack = reinterpret_cast<const Floats*>(x)[p];
    sum += (pack[0] + pack[1]) + (pack[2] + pack[3]);
  }
  int tail = 4 * packs + first;
  if (tail < n) sum += x[tail];
  // YOUR CODE ENDS HERE

  sum = block_reduce(sum, Sum());
  if (threadIdx.x == 0) atomicAdd(out, sum);
}
