// PyTorch's ways to hand a kernel a tensor. Each is a pointer, and then what layout.py packs.
#pragma once

#include <cstdint>
#include <type_traits>

namespace at {

template <class T>
struct DefaultPtrTraits {
  using PtrType = T*;
};
template <class T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};

// What is left of a tensor after some of its indices.
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
struct TensorAccessor {
  T* data_;
  const Index* sizes_;
  const Index* strides_;

  __device__ __forceinline__ T* data() const { return data_; }
  __device__ __forceinline__ Index size(Index axis) const { return sizes_[axis]; }
  __device__ __forceinline__ Index stride(Index axis) const { return strides_[axis]; }
  __device__ __forceinline__ decltype(auto) operator[](Index i) const {
    if constexpr (N == 1) {
      return data_[i * strides_[0]];
    } else {
      return TensorAccessor<T, N - 1, Traits, Index>{data_ + i * strides_[0], sizes_ + 1,
                                                     strides_ + 1};
    }
  }
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
struct GenericPackedTensorAccessor {
  T* data_;
  Index sizes_[N];
  Index strides_[N];

  __device__ __forceinline__ T* data() const { return data_; }
  __device__ __forceinline__ Index size(Index axis) const { return sizes_[axis]; }
  __device__ __forceinline__ Index stride(Index axis) const { return strides_[axis]; }
  __device__ __forceinline__ decltype(auto) operator[](Index i) const {
    return TensorAccessor<T, N, Traits, Index>{data_, sizes_, strides_}[i];
  }
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, Traits, Index>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, Traits, int64_t>;

namespace cuda::detail {

constexpr int MAX_TENSORINFO_DIMS = 25;

template <class T, class Index>
struct TensorInfo {
  T* data;
  Index sizes[MAX_TENSORINFO_DIMS];
  Index strides[MAX_TENSORINFO_DIMS];
  int dims;

  __device__ bool isContiguous() const { return dims == 1 && strides[0] == 1; }
};

// Where element number `flat` lies. Axes is -1 if only the tensor knows it.
template <class T, class Index, int Axes>
struct IndexToOffset {
  static __device__ Index get(Index flat, const TensorInfo<T, Index>& tensor) {
    Index offset = 0;
    for (int axis = (Axes < 0 ? tensor.dims : Axes) - 1; axis > 0; --axis) {
      offset += flat % tensor.sizes[axis] * tensor.strides[axis];
      flat /= tensor.sizes[axis];
    }
    return offset + flat * tensor.strides[0];
  }
};

}  // namespace cuda::detail
}  // namespace at

namespace warpbook_signature {

template <class T, class Index, unsigned long long Axes>
constexpr unsigned long long kTensorCode =
    kPointer | (std::is_const_v<T> ? kConst : 0) | Value<std::remove_cv_t<T>>::value | Axes << 48 |
    sizeof(Index) << 56;

template <class T, size_t N, template <class> class Traits, class Index>
constexpr unsigned long long kCode<at::GenericPackedTensorAccessor<T, N, Traits, Index>> =
    kTensorCode<T, Index, N>;
template <class T, class Index>
constexpr unsigned long long kCode<at::cuda::detail::TensorInfo<T, Index>> =
    kTensorCode<T, Index, at::cuda::detail::MAX_TENSORINFO_DIMS> | kAnyRank;

}  // namespace warpbook_signature
