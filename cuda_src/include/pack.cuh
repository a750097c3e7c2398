// Several neighbouring elements that move in one load or store (chapter 2).
#pragma once

template <class T, int N = 16 / sizeof(T)>
struct alignas(sizeof(T) * N) Pack {
  static constexpr int kSize = N;
  T values[N];

  __device__ T& operator[](int k) { return values[k]; }
  __device__ const T& operator[](int k) const { return values[k]; }
};

// How many elements `p` lies past the last address where a pack of N may start.
template <int N, class T>
__device__ int misalignment(const T* p) {
  return reinterpret_cast<size_t>(p) / sizeof(T) % N;
}
