// Add 10 to each of n numbers as fast as the GPU can copy them, for any n and wherever the arrays
// start. The grid has a thread for every four elements, rounded up, and a block has 8 or more.

#include "pack.cuh"

using Floats = Pack<float, 4>;  // the last puzzle's Quad, indexed as pack[0] to pack[3]

extern "C" __global__ void add_10_fast(float* out, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;

  // The array has three parts: `head` single elements, `packs` whole packs, and what is left.
  // YOUR CODE STARTS HERE
  // TODO: this assumes that there is no head and nothing left over.
  int head = 0;
  int packs = n / 4;
  // YOUR CODE ENDS HERE

  if (i < packs) {
    Floats pack = reinterpret_cast<const Floats*>(x + head)[i];
    for (int k = 0; k < 4; ++k) pack[k] += 10.0f;
    reinterpret_cast<Floats*>(out + head)[i] = pack;
  }
}
