// A reduction across a block: within each warp, then across the warps (chapter 5).
#pragma once

#include "any_number.cuh"
#include "warp_reduce.cuh"

// Who calls it: every thread of a 1D block whose size is a multiple of 32.
// Where the result is: in every thread.
template <class T, class Op>
__device__ T block_reduce(T own, Op op) {
  using Value = decltype(warp_reduce(own, op));  // mostly T, but a __half is reduced as a float
  __shared__ Value per_warp[kWarpSize];
  int lane = threadIdx.x % kWarpSize;
  Value value = warp_reduce(own, op);
  if (lane == 0) per_warp[threadIdx.x / kWarpSize] = value;
  __syncthreads();  // every warp's result is written
  value = lane < blockDim.x / kWarpSize ? per_warp[lane] : identity_like(value, op);
  __syncthreads();  // and read, so that the next call may overwrite it
  return warp_reduce(value, op);
}
