// Softmax of n numbers in two sweeps: one reads x and finds the max and the sum together, and the
// other reads x again and writes the answer. out starts as garbage, and so does partials, which
// has a place for each block. x and out start on a multiple of 16 bytes.
// The block's size is a multiple of 32.

#include <float.h>

#include "block_reduce.cuh"
#include "pack.cuh"

using Floats = Pack<float, 4>;

// A summary of some values. One value v by itself is {v, 1}.
struct MaxSum {
  float max;
  float sum;  // of exp(value - max)
};

struct Merge {
  // YOUR CODE STARTS HERE
  // The summary of no values. Its max is finite, because -inf - -inf is NaN.
  __device__ static MaxSum identity() { return {-FLT_MAX, 0.0f}; }

  // The summary of a's values and b's together.
  __device__ MaxSum operator()(MaxSum a, MaxSum b) const {
    float max = fmaxf(a.max, b.max);
    return {max, a.sum * expf(a.max - max) + b.sum * expf(b.max - max)};
  }
  // YOUR CODE ENDS HERE
};

// The butterfly again, for block_reduce to use on summaries.
__device__ MaxSum warp_reduce(MaxSum own, Merge merge) {
  for (int distance = 16; distance > 0; distance /= 2) {
    own = merge(own, {__shfl_xor_sync(kAllLanes, own.max, distance),
                      __shfl_xor_sync(kAllLanes, own.sum, distance)});
  }
  return own;
}

extern "C" __global__ void summarize(MaxSum* partials, const float* x, int n) {
  int first = blockIdx.x * blockDim.x + threadIdx.x;
  Merge merge;
  MaxSum seen = merge.identity();
  for (int p = first; p < n / 4; p += gridDim.x * blockDim.x) {
    Floats pack = reinterpret_cast<const Floats*>(x)[p];
    for (int k = 0; k < 4; ++k) seen = merge(seen, {pack[k], 1.0f});
  }
  if (first < n % 4) seen = merge(seen, {x[n - 1 - first], 1.0f});
  seen = block_reduce(seen, merge);
  if (threadIdx.x == 0) partials[blockIdx.x] = seen;
}

extern "C" __global__ void write_softmax(float* out, const float* x, int n,
                                         const MaxSum* partials) {
  Merge merge;
  MaxSum all = merge.identity();
  for (int b = threadIdx.x; b < gridDim.x; b += blockDim.x) all = merge(all, partials[b]);
  all = block_reduce(all, merge);

  int first = blockIdx.x * blockDim.x + threadIdx.x;
  float scale = 1.0f / all.sum;
  for (int p = first; p < n / 4; p += gridDim.x * blockDim.x) {
    Floats pack = reinterpret_cast<const Floats*>(x)[p];
    for (int k = 0; k < 4; ++k) pack[k] = expf(pack[k] - all.max) * scale;
    reinterpret_cast<Floats*>(out)[p] = pack;
  }
  if (first < n % 4) out[n - 1 - first] = expf(x[n - 1 - first] - all.max) * scale;
}
