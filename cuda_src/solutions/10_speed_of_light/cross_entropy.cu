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
  MaxSum own = Merge::identity();
  for (int p = threadIdx.x; p < cols / 4; p += blockDim.x) {
    Floats pack = reinterpret_cast<const Floats*>(row)[p];
    own = absorb<4>(own, pack);
  }
  MaxSum whole = block_reduce(own, Merge());

  // -log(exp(v - max) / sum) = (max - v) + log(sum). No probability is formed, so none underflows.
  if (threadIdx.x == 0) out[blockIdx.x] = (whole.max - row[labels[blockIdx.x]]) + logf(whole.sum);
  // YOUR CODE ENDS HERE
}
