// Ways to combine two values (chapter 4). Combining anything with the identity changes nothing,
// so the identity is what a thread brings when it has no element of its own.
#pragma once

#include <math.h>

#include "any_number.cuh"

struct Sum {
  __device__ static float identity() { return 0.0f; }
  __device__ float operator()(float a, float b) const { return a + b; }

  // The same for other numbers, such as ints and doubles, which a float would round.
  template <class A, class B>
  __device__ auto operator()(A a, B b) const {
    return SumType<A, B>(a) + SumType<A, B>(b);
  }
};

// Like fmaxf, it ignores a NaN.
struct Max {
  __device__ static float identity() { return -INFINITY; }
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }

  template <class A, class B>
  __device__ auto operator()(A a, B b) const {
    return max(SumType<A, B>(a), SumType<A, B>(b));
  }
};

// An integer has no -infinity, so there a max starts at the lowest value that it has.
template <class T>
__device__ T identity_like(T, Max) {
  return lowest_like(T());
}
