// What kernels commonly take from PyTorch's headers, which NVRTC cannot read.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_ALWAYS_INLINE __forceinline__
#define C10_RESTRICT __restrict__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define CUDA_KERNEL_LOOP_TYPE(i, n, Index)                           \
  int64_t i##_wide = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; \
  for (Index i = i##_wide; i##_wide < (n); i = i##_wide += int64_t(blockDim.x) * gridDim.x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

namespace c10 {

// PyTorch's builds turn off the casts of CUDA's own types.
__device__ inline __half narrow(float value, __half) { return __float2half(value); }
__device__ inline __nv_bfloat16 narrow(float value, __nv_bfloat16) {
  return __float2bfloat16(value);
}
__device__ inline float widen(__half value) { return __half2float(value); }
__device__ inline float widen(__nv_bfloat16 value) { return __bfloat162float(value); }

// A 16-bit float that computes in float. With its own kind or an integer it rounds the result.
// With a float or a double it does not: the built-in operators serve there.
template <class Native>
struct alignas(2) ShortFloat {
  unsigned short x;

  ShortFloat() = default;
  __device__ ShortFloat(float value) : ShortFloat(narrow(value, Native())) {}
  __device__ ShortFloat(const Native& value) { memcpy(&x, &value, 2); }
  __device__ operator float() const { return widen(native()); }
  __device__ operator Native() const { return native(); }

  __device__ Native native() const {
    Native value;
    memcpy(&value, &x, 2);
    return value;
  }

  template <class T>
  static constexpr bool kRounds = std::is_same_v<T, ShortFloat> || std::is_integral_v<T>;
  template <class A, class B>
  using Rounded = std::enable_if_t<kRounds<A> && kRounds<B>, ShortFloat>;

#define WARPBOOK_OPERATOR(op)                                           \
  template <class A, class B>                                           \
  friend __device__ Rounded<A, B> operator op(const A& a, const B& b) { \
    return float(ShortFloat(float(a))) op float(ShortFloat(float(b)));  \
  }                                                                     \
  __device__ ShortFloat& operator op## = (const ShortFloat& other) {    \
    return *this = float(*this) op float(other);                        \
  }
  WARPBOOK_OPERATOR(+)
  WARPBOOK_OPERATOR(-)
  WARPBOOK_OPERATOR(*)
  WARPBOOK_OPERATOR(/)
#undef WARPBOOK_OPERATOR

#define WARPBOOK_COMPARISON(op)                                                              \
  template <class A, class B>                                                                \
  friend __device__ std::enable_if_t<kRounds<A> && kRounds<B>, bool> operator op(A a, B b) { \
    return float(a) op float(b);                                                             \
  }
  WARPBOOK_COMPARISON(<)
  WARPBOOK_COMPARISON(>)
  WARPBOOK_COMPARISON(<=)
  WARPBOOK_COMPARISON(>=)
  WARPBOOK_COMPARISON(==)
  WARPBOOK_COMPARISON(!=)
#undef WARPBOOK_COMPARISON

  __device__ ShortFloat operator-() const { return -float(*this); }
};

using Half = ShortFloat<__half>;
using BFloat16 = ShortFloat<__nv_bfloat16>;

}  // namespace c10

namespace warpbook_signature {
template <class Native>
struct Value<c10::ShortFloat<Native>, false> : Value<Native> {};
}  // namespace warpbook_signature

namespace at {

using c10::BFloat16, c10::Half;

template <class T>
using opmath_type =
    std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, float, T>;

template <class T, bool OnCuda>
using acc_type = std::conditional_t<
    std::is_integral_v<T> && !std::is_same_v<T, bool>, int64_t,
    std::conditional_t<std::is_same_v<T, float> && !OnCuda, double, opmath_type<T>>>;

template <class T>
__device__ constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

}  // namespace at

namespace torch {
using namespace at;
}

template <class Native>
__device__ c10::ShortFloat<Native> __ldg(const c10::ShortFloat<Native>* address) {
  return __ldg(reinterpret_cast<const Native*>(address));
}

template <class Native, class Value>
__device__ c10::ShortFloat<Native> atomicAdd(c10::ShortFloat<Native>* address, Value value) {
  return atomicAdd(reinterpret_cast<Native*>(address), c10::ShortFloat<Native>(value).native());
}

template <class T, class Value>
__device__ T gpuAtomicAdd(T* address, Value value) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    return atomicAdd(reinterpret_cast<unsigned long long*>(address), T(value));
  } else {
    return atomicAdd(address, T(value));
  }
}

template <class T, class Value>
__device__ void gpuAtomicAddNoReturn(T* address, Value value) {
  gpuAtomicAdd(address, value);
}
