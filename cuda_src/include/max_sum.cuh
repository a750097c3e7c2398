// All that softmax needs to know about some values, and how two such summaries merge (chapter 7).
#pragma once

#include <float.h>

#include "operators.cuh"
#include "warp_reduce.cuh"

struct alignas(8) MaxSum {
  float max;
  float sum;  // of exp(value - max)

  // The same sum, as if a larger max had been subtracted all along.
  // __expf is the hardware's own exponential: two instructions, where expf takes about eight.
  __device__ float sum_against(float larger) const { return sum * __expf(max - larger); }
};

struct Merge {
  // Not -infinity: two of those would meet as -inf - -inf, which is NaN.
  __device__ static MaxSum identity() { return {-FLT_MAX, 0.0f}; }

  __device__ MaxSum operator()(MaxSum a, MaxSum b) const {
    float max = fmaxf(a.max, b.max);
    return {max, a.sum_against(max) + b.sum_against(max)};
  }
};

// As warp_reduce of a float. Agreeing on the max first takes one exponential instead of ten.
template <int Lanes = kWarpSize, int Stride = 1>
__device__ MaxSum warp_reduce(MaxSum own, Merge) {
  float max = warp_reduce<Lanes, Stride>(own.max, Max());
  return {max, warp_reduce<Lanes, Stride>(own.sum_against(max), Sum())};
}

// Takes in the first N of `values`, rescaling the sum once for all of them (chapter 8).
template <int N, class Values>
__device__ MaxSum absorb(MaxSum seen, const Values& values) {
  float max = seen.max;
#pragma unroll
  for (int k = 0; k < N; ++k) max = fmaxf(max, float(values[k]));
  float sum = seen.sum_against(max);
#pragma unroll
  for (int k = 0; k < N; ++k) sum += __expf(float(values[k]) - max);
  return {max, sum};
}
