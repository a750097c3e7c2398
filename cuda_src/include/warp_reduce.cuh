// A reduction across the lanes of a warp, as a butterfly of shuffles (chapter 5).
#pragma once

constexpr int kWarpSize = 32;
constexpr unsigned kAllLanes = 0xffffffffu;

// Who calls it: all 32 lanes. Each run of `Lanes` neighbouring lanes reduces by itself.
// Where the result is: in every lane of the run.
// With a `Stride`, only lanes that are a multiple of `Stride` apart are combined.
template <int Lanes = kWarpSize, int Stride = 1, class Op>
__device__ float warp_reduce(float value, Op op) {
#pragma unroll
  for (int distance = Lanes / 2; distance >= Stride; distance /= 2) {
    value = op(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}
