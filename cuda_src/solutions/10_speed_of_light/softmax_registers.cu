// Softmax of each row with one read and one write: the block holds its row in registers.
// cols is a multiple of 4, and at most 16 for each thread. out starts as garbage.
// Both arrays start on a multiple of 16 bytes. The block's size is a multiple of 32.

#include "block_reduce.cuh"
#include "max_sum.cuh"
#include "pack.cuh"

using Floats = Pack<float, 4>;
constexpr int kPacks = 4;  // for each thread

extern "C" __global__ void softmax_registers(float* out, const float* x, int cols) {
  const Floats* in_packs = reinterpret_cast<const Floats*>(x + blockIdx.x * cols);
  Floats* out_packs = reinterpret_cast<Floats*>(out + blockIdx.x * cols);
  constexpr Floats kNothing = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};

  // Loops of a fixed length are unrolled. Every index is then a constant, which lets the array
  // live in registers.
  Floats held[kPacks];
  for (int k = 0; k < kPacks; ++k) {
    int p = k * blockDim.x + threadIdx.x;
    held[k] = kNothing;
    if (p < cols / 4) held[k] = in_packs[p];
  }

  // YOUR CODE STARTS HERE
  MaxSum own = Merge::identity();
  for (Floats& pack : held) {
    for (float value : pack.values) own.max = fmaxf(own.max, value);
  }
  // One exponential for each element, against the thread's own max: nobody has to wait for it.
  for (Floats& pack : held) {
    for (float& value : pack.values) {
      value = __expf(value - own.max);
      own.sum += value;
    }
  }
  MaxSum row = block_reduce(own, Merge());

  float scale = __expf(own.max - row.max) / row.sum;
  for (Floats& pack : held) {
    for (float& value : pack.values) value *= scale;
  }
  // YOUR CODE ENDS HERE

  for (int k = 0; k < kPacks; ++k) {
    int p = k * blockDim.x + threadIdx.x;
    if (p < cols / 4) out_packs[p] = held[k];
  }
}
