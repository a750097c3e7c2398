// Included before every file. It spells a kernel's parameter types as numbers inside a mangled
// name, which signature.py reads back.
#pragma once

#include <math.h>  // nvcc includes it unasked, and tutorials count on that

typedef unsigned int uint;  // nvcc on Linux has these two from the C library
typedef unsigned short ushort;

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace warpbook_signature {

// A number's code is its NumPy kind and its size. Other types have kind 'V'.
template <char Kind, unsigned long long Size>
struct Code {
  static constexpr unsigned long long value = Size << 16 | Kind;
};
constexpr unsigned long long kPointer = 1 << 8;
constexpr unsigned long long kConst = 1 << 9;
constexpr unsigned long long kPair = 1 << 10;
constexpr unsigned long long kAnyRank = 1 << 11;

// Any library's complex number: it is made of its real() and its imag(), both floats or doubles.
template <class T, class Part>
constexpr char kPairKind = 'V';
template <class T>
constexpr char kPairKind<T, float> = sizeof(T) == 8 ? 'c' : 'V';
template <class T>
constexpr char kPairKind<T, double> = sizeof(T) == 16 ? 'c' : 'V';
template <class T, class = void>
constexpr char kKind = 'V';
template <class T>
constexpr char
    kKind<T, decltype(void(((T*)0)->real() + ((T*)0)->imag()), void(typename T::value_type()))> =
        kPairKind<T, typename T::value_type>;

template <class T, bool = __is_enum(T)>
struct Value : Code<kKind<T>, sizeof(T)> {};
template <class T>
struct Value<T, true> : Value<__underlying_type(T)> {};
template <class T>
struct Value<T*, false> : Code<'u', 8> {};
template <>
struct Value<void> : Code<'V', 0> {};

template <class T>
struct Pointee : Value<T> {};
template <class T>
struct Pointee<volatile T> : Pointee<T> {};

#define WARPBOOK_NUMBER(type, kind, size) \
  template <>                             \
  struct Value<type> : Code<kind, size> {};
#define WARPBOOK_VECTOR(vector, type) \
  template <>                         \
  struct Pointee<vector> : Value<type> {};

WARPBOOK_NUMBER(bool, 'b', 1)
WARPBOOK_NUMBER(char, 'i', 1)
WARPBOOK_NUMBER(signed char, 'i', 1)
WARPBOOK_NUMBER(short, 'i', 2)
WARPBOOK_NUMBER(int, 'i', 4)
WARPBOOK_NUMBER(long, 'i', sizeof(long))
WARPBOOK_NUMBER(long long, 'i', 8)
WARPBOOK_NUMBER(unsigned char, 'u', 1)
WARPBOOK_NUMBER(unsigned short, 'u', 2)
WARPBOOK_NUMBER(unsigned, 'u', 4)
WARPBOOK_NUMBER(unsigned long, 'u', sizeof(long))
WARPBOOK_NUMBER(unsigned long long, 'u', 8)
WARPBOOK_NUMBER(__half, 'f', 2)
WARPBOOK_NUMBER(__nv_bfloat16, 'E', 2)
WARPBOOK_NUMBER(float, 'f', 4)
WARPBOOK_NUMBER(double, 'f', 8)

WARPBOOK_VECTOR(int2, int)
WARPBOOK_VECTOR(int4, int)
WARPBOOK_VECTOR(uint2, unsigned)
WARPBOOK_VECTOR(uint4, unsigned)
WARPBOOK_VECTOR(__half2, __half)
WARPBOOK_VECTOR(__nv_bfloat162, __nv_bfloat16)
WARPBOOK_VECTOR(float3, float)
WARPBOOK_VECTOR(float4, float)

template <>
struct Pointee<float2> {
  static constexpr unsigned long long value = kPair | Value<float>::value;
};
template <>
struct Pointee<double2> {
  static constexpr unsigned long long value = kPair | Value<double>::value;
};

#undef WARPBOOK_NUMBER
#undef WARPBOOK_VECTOR

template <class T>
constexpr unsigned long long kCode = Value<T>::value;
template <class T>
constexpr unsigned long long kCode<T*> = kPointer | Pointee<T>::value;
template <class T>
constexpr unsigned long long kCode<const T*> = kConst | kCode<T*>;
template <class Result, class... Parameters>  // a function's address is no array
constexpr unsigned long long kCode<Result (*)(Parameters...)> = Code<'u', 8>::value;

template <unsigned long long... Each>
struct Codes {};
template <class... Parameters>
Codes<kCode<Parameters>...> describe(void (*)(Parameters...));

template <class Description>
__device__ char probe;

}  // namespace warpbook_signature
