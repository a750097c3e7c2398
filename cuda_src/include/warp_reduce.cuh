// A reduction across the lanes of a warp, as a butterfly of shuffles (chapter 5).
#pragma once

constexpr int kWarpSize = 32;
constexpr unsigned kAllLanes = 0xffffffffu;

// Who calls it: all 32 lanes. Each run of `Lanes` neighbouring lanes reduces by itself.
// Where the result is: in every lane of the run.
// With a `Stride`, only lanes that are a multiple of `Stride` apart are combined.
// `Nothing` is always empty. It makes C++ prefer any warp_reduce of your own to this one.
template <int Lanes = kWarpSize, int Stride = 1, class Op, class T, class... Nothing>
__device__ auto warp_reduce(T own, Op op, Nothing...) {
  static_assert(sizeof...(Nothing) == 0, "warp_reduce takes a value and an operator");
  decltype(op(own, own)) value = own;  // in the type that the operator gives
#pragma unroll
  for (int distance = Lanes / 2; distance >= Stride; distance /= 2) {
    value = op(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}
