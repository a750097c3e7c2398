// Softmax of each row of a matrix of 16-bit floats: T is __half or __nv_bfloat16. A block takes a
// row. cols is a multiple of 8, so rows are whole packs. out starts as garbage.
// Both arrays start on a multiple of 16 bytes. The block's size is a multiple of 32.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "block_reduce.cuh"
#include "operators.cuh"
#include "pack.cuh"

template <class T>
__global__ void softmax_half(T* out, const T* x, int cols) {
  const Pack<T>* in_packs = reinterpret_cast<const Pack<T>*>(x + blockIdx.x * cols);
  Pack<T>* out_packs = reinterpret_cast<Pack<T>*>(out + blockIdx.x * cols);
  int packs = cols / 8;

  float max = -INFINITY;
  for (int p = threadIdx.x; p < packs; p += blockDim.x) {
    Pack<T> pack = in_packs[p];
    for (T value : pack.values) max = fmaxf(max, float(value));
  }
  max = block_reduce(max, Max());

  // YOUR CODE STARTS HERE
  // TODO: what is 2048 + 1 in fp16?
  T sum = T(0.0f);
  for (int p = threadIdx.x; p < packs; p += blockDim.x) {
    Pack<T> pack = in_packs[p];
    for (T value : pack.values) sum += T(__expf(float(value) - max));
  }
  float scale = 1.0f / block_reduce(float(sum), Sum());
  // YOUR CODE ENDS HERE

  for (int p = threadIdx.x; p < packs; p += blockDim.x) {
    Pack<T> pack = in_packs[p];
    for (T& value : pack.values) value = T(__expf(float(value) - max) * scale);
    out_packs[p] = pack;
  }
}
