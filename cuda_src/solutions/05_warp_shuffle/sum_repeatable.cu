// Add up n numbers in one launch, to the same bits every time. *out starts as garbage, and so does
// partials, which has a place for each block. x starts on a multiple of 16 bytes.
// The block's size is a multiple of 32.

#include "block_reduce.cuh"
#include "operators.cuh"
#include "pack.cuh"

using Floats = Pack<float, 4>;

// Lives in global memory, and keeps its value from one launch to the next.
__device__ unsigned blocks_done = 0;

// Every thread calls it, with its block's sum. It returns true in all threads of one block, and
// only once every block's sum can be read from partials.
__device__ bool hand_in(float* partials, float block_sum) {
  // YOUR CODE STARTS HERE
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    partials[blockIdx.x] = block_sum;
    __threadfence();  // whoever sees the ticket below also sees the sum above
    // atomicInc counts up to its limit and then wraps to 0, ready for the next launch.
    is_last = atomicInc(&blocks_done, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();  // and the others' sums are read only after the ticket is drawn
  }
  __syncthreads();  // the whole block learns the answer
  return is_last;
  // YOUR CODE ENDS HERE
}

extern "C" __global__ void sum_repeatable(float* out, const float* x, int n, float* partials) {
  int first = blockIdx.x * blockDim.x + threadIdx.x;
  int threads = gridDim.x * blockDim.x;
  float sum = 0.0f;
  for (int p = first; p < n / 4; p += threads) {
    Floats pack = reinterpret_cast<const Floats*>(x)[p];
    sum += (pack[0] + pack[1]) + (pack[2] + pack[3]);
  }
  if (first < n % 4) sum += x[n - 1 - first];

  if (!hand_in(partials, block_reduce(sum, Sum()))) return;

  // Whichever block this is, it adds the partial sums in the same order.
  sum = 0.0f;
  for (int block = threadIdx.x; block < gridDim.x; block += blockDim.x) sum += partials[block];
  sum = block_reduce(sum, Sum());
  if (threadIdx.x == 0) *out = sum;
}
