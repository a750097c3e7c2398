// What lets the reductions take any type of number. No puzzle needs you to read it.
#pragma once

#include <math.h>

// C's own numbers stay as they are. __half and __nv_bfloat16 are classes, and become floats.
template <class T, bool = __is_class(T)>
struct BuiltinNumber {
  using Type = T;
};
template <class T>
struct BuiltinNumber<T, true> {
  using Type = float;
};

// The type of a + b: an int for two shorts, a double for a float and a double.
template <class A, class B>
using SumType = decltype(typename BuiltinNumber<A>::Type() + typename BuiltinNumber<B>::Type());

template <class T>
__device__ T lowest_like(T) {
  constexpr bool kHasFractions = T(0.5) > 0, kIsUnsigned = T(-1) > 0;
  if constexpr (kHasFractions) {
    return -INFINITY;
  } else {
    return kIsUnsigned ? 0 : T(1ull << (8 * sizeof(T) - 1));  // the sign bit alone
  }
}

// An operator's identity, in the type of the first argument.
template <class T, class Op>
__device__ T identity_like(T, Op op) {
  return op.identity();
}
