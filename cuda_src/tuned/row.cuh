// A run of elements that may start and end anywhere, seen as aligned packs and loose ends.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "pack.cuh"

// 32-bit arithmetic takes half the instructions and registers, so only huge arrays get 64.
#ifdef LONG_INDEX
using Index = long long;
using Count = unsigned long long;
#else
using Index = int;
using Count = unsigned;
#endif

template <int N>
struct Row {
  int head;     // loose elements before the first pack
  Index packs;  // whole packs of N
  int loose;    // loose elements at both ends together: at most 2 * (N - 1)

  // With `ragged` false, the caller promises that the row is whole, aligned packs.
  template <class T>
  __device__ Row(const T* start, Index length, bool ragged = true) {
    head = ragged ? min(length, Index((N - misalignment<N>(start)) % N)) : 0;
    packs = Count(length - head) / N;
    loose = ragged ? length - packs * N : 0;
  }

  __device__ Index pack_column(Index pack) const { return head + pack * N; }
  __device__ Index loose_column(int k) const { return k < head ? k : packs * N + k; }
};

// Left to itself, the compiler sometimes splits a pack's load or store. So a pack travels as plain
// words, and its store is spelled out in PTX.
template <int Bytes>
using Words = Pack<unsigned, Bytes / 4>;

// From global memory. On a small array, going past the L1 saves about 0.1 us. On a large one it
// costs 1%.
template <int Bytes>
__device__ Words<Bytes> load_words(const void* from) {
#ifdef SMALL_ARRAY
  if constexpr (Bytes == 16) {
    Words<16> words;
    asm volatile("ld.global.nc.L1::no_allocate.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(__cvta_generic_to_global(from)));
    return words;
  }
#endif
  return *static_cast<const Words<Bytes>*>(from);
}

template <int N, class T>
__device__ Pack<T, N> load(const T* from) {
  if constexpr (N == 1) {
    return {*from};
  } else {
    return __builtin_bit_cast(Pack<T, N>, load_words<sizeof(T) * N>(from));
  }
}

// To global memory. `Streaming` tells the L2 to evict this before anything else.
template <bool Streaming = false, class T, int N>
__device__ void store(T* to, Pack<T, N> pack) {
  if constexpr (sizeof(pack) == 16 && Streaming) {
    __stcs(reinterpret_cast<uint4*>(to), __builtin_bit_cast(uint4, pack));
  } else if constexpr (sizeof(pack) == 16) {
    auto words = __builtin_bit_cast(Words<16>, pack);
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(to)),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]));
  } else {
    *reinterpret_cast<Pack<T, N>*>(to) = pack;
  }
}

// For __launch_bounds__: how many blocks fit a multiprocessor if a thread takes this many
// registers. Asking for that many keeps the compiler from spending more.
__host__ __device__ constexpr int resident_blocks(int threads, int registers) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
  int most_threads = 2048;
#else
  int most_threads = 1024;
#endif
  int by_registers = 65536 / (threads * registers), by_threads = most_threads / threads;
  return by_registers < 1 ? 1 : by_registers < by_threads ? by_registers : by_threads;
}
