// A reduction across a block: within each warp, then across the warps (chapter 5).
#pragma once

#include "warp_reduce.cuh"

// Who calls it: every thread of a 1D block whose size is a multiple of 32.
// Where the result is: in every thread.
template <class T, class Op>
__device__ T block_reduce(T value, Op op) {
  __shared__ T per_warp[kWarpSize];
  int lane = threadIdx.x % kWarpSize;
  value = warp_reduce(value, op);
  if (lane == 0) per_warp[threadIdx.x / kWarpSize] = value;
  __syncthreads();  // every warp's result is written
  value = lane < blockDim.x / kWarpSize ? per_warp[lane] : op.identity();
  __syncthreads();  // and read, so that the next call may overwrite it
  return warp_reduce(value, op);
}
