// Ways to combine two values (chapter 4). Combining anything with the identity changes nothing,
// so the identity is what a thread brings when it has no element of its own.
#pragma once

#include <math.h>

struct Sum {
  __device__ static float identity() { return 0.0f; }
  __device__ float operator()(float a, float b) const { return a + b; }
};

// Like fmaxf, it ignores a NaN.
struct Max {
  __device__ static float identity() { return -INFINITY; }
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};
