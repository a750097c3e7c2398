// Softmax of rows too long for one block's registers: a cluster of 8 blocks holds each row.
// cols is a multiple of 4, and the row fits. out starts as garbage. Clusters need sm_90 or later.
// Both arrays start on a multiple of 16 bytes. The block's size is a multiple of 32.

#include <cooperative_groups.h>

#include "block_reduce.cuh"
#include "max_sum.cuh"
#include "pack.cuh"

namespace cg = cooperative_groups;

using Floats = Pack<float, 4>;
constexpr int kClusterBlocks = 8;

// Every thread of the cluster calls it, with its block's summary, and gets the whole row's.
__device__ MaxSum cluster_merge(MaxSum of_block) {
  cg::cluster_group cluster = cg::this_cluster();
  __shared__ MaxSum published;
  // YOUR CODE STARTS HERE
  // TODO: publish this block's summary, and merge all eight.
  if (threadIdx.x == 0) published = of_block;
  cluster.sync();
  return published;
  // YOUR CODE ENDS HERE
}

template <int Packs>
__global__ void __cluster_dims__(kClusterBlocks, 1, 1)
    softmax_cluster(float* out, const float* x, int cols) {
  int row = blockIdx.x / kClusterBlocks;
  const Floats* in_packs = reinterpret_cast<const Floats*>(x + row * cols);
  Floats* out_packs = reinterpret_cast<Floats*>(out + row * cols);
  int first = blockIdx.x % kClusterBlocks * Packs * blockDim.x + threadIdx.x;

  Floats held[Packs];
#pragma unroll
  for (int k = 0; k < Packs; ++k) {
    int p = first + k * blockDim.x;
    held[k] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    if (p < cols / 4) held[k] = in_packs[p];
  }

  MaxSum own = Merge::identity();
#pragma unroll
  for (Floats& pack : held) {
    for (float value : pack.values) own.max = fmaxf(own.max, value);
  }
#pragma unroll
  for (Floats& pack : held) {
    for (float& value : pack.values) {
      value = __expf(value - own.max);
      own.sum += value;
    }
  }
  MaxSum whole = cluster_merge(block_reduce(own, Merge()));

  float scale = __expf(own.max - whole.max) / whole.sum;
#pragma unroll
  for (int k = 0; k < Packs; ++k) {
    for (float& value : held[k].values) value *= scale;
    int p = first + k * blockDim.x;
    if (p < cols / 4) out_packs[p] = held[k];
  }
}
