// What the softmax kernels share.
#pragma once

#include "block_reduce.cuh"
#include "max_sum.cuh"
#include "row.cuh"

// A line is a row or a column. One that fits the chip is read once. A longer one is cut into
// parts, and takes a launch to summarize the parts and another to finish them.
// With few parts, each block that finishes merges their summaries for itself.
enum Pass { whole, summarize, finish, merge_and_finish };

// A stored value as a float.
template <bool IgnoreNaN, class T>
__device__ float widen(T stored) {
  float value = stored;
  return IgnoreNaN ? fmaxf(value, -INFINITY) : value;
}

// Turns a line's values into its softmax.
struct Scaler {
  float max, scale;

  __device__ Scaler(MaxSum line) : max(line.max), scale(__fdividef(1.0f, line.sum)) {}
  __device__ float operator()(float value) const { return __expf(value - max) * scale; }
};

// Merges summary_of(0) to summary_of(Length - 1). They are fetched eight at a time, to overlap.
template <int Length, class Source>
__device__ MaxSum merge_all(Source summary_of) {
  constexpr int kBatch = Length < 8 ? Length : 8;
  MaxSum merged = Merge::identity();
#pragma unroll 1
  for (int first = 0; first < Length; first += kBatch) {
    MaxSum batch[kBatch];
    float max = merged.max;
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      batch[k] = first + k < Length ? summary_of(first + k) : Merge::identity();
      max = fmaxf(max, batch[k].max);
    }
    merged = {max, merged.sum_against(max)};
#pragma unroll
    for (MaxSum summary : batch) merged.sum += summary.sum_against(max);
  }
  return merged;
}

// `Length` packs in a thread's registers, kept as they are stored. That way 16-bit values take half
// the registers, and twice as many bytes can be on their way from memory.
template <class T, int N, int Length>
struct Held {
  static constexpr int kWords = (sizeof(T) * N + 3) / 4, kRegisters = kWords * Length;
  using Raw = Words<4 * kWords>;
  using Padded = Pack<T, sizeof(Raw) / sizeof(T)>;  // a lone 16-bit value has a word to itself
  Raw raw[Length];

  // Packs that are not `present` become -inf, which softmax ignores.
  template <bool Streaming = false>
  __device__ void fetch(int k, const T* from, bool present) {
    Padded nothing;
    for (T& value : nothing.values) value = T(-INFINITY);
    raw[k] = __builtin_bit_cast(Raw, nothing);
    if constexpr (Streaming && kWords == 4) {
      if (present) raw[k] = __builtin_bit_cast(Raw, __ldcs(reinterpret_cast<const uint4*>(from)));
    } else if constexpr (Padded::kSize == N) {
      if (present) raw[k] = load_words<sizeof(Raw)>(from);
    } else {
      if (present) raw[k][0] = *reinterpret_cast<const unsigned short*>(from);
    }
  }

  __device__ Pack<T, N> operator[](int k) const {
    auto padded = __builtin_bit_cast(Padded, raw[k]);
    if constexpr (Padded::kSize == N) {
      return padded;
    } else {
      return {padded[0]};
    }
  }

  // Call between two sweeps, or the compiler keeps the first sweep's floats for the second.
  // It adds a zero that the compiler cannot see through.
  __device__ void forget_floats() {
    if constexpr (sizeof(T) == 2) {
#pragma unroll
      for (Raw& words : raw) {
        for (unsigned& word : words.values) word += blockIdx.z;
      }
    }
  }
};

#if __CUDA_ARCH__ >= 900
// The blocks of a cluster write their summaries into each other's shared memory. Writing rather
// than reading means that nobody needs a block after the meeting, so each may exit when it likes.
// Every thread calls the first three, in this order, and sends before the third.
namespace cluster {

__device__ void say_started() { __cluster_barrier_arrive_relaxed(); }

// A block's shared memory exists only once it has started, which by now is long since true.
__device__ void wait_until_all_started() { __cluster_barrier_wait(); }

// Only a warp that has sent something pays for a fence.
__device__ void meet(bool warp_has_sent) {
  if (warp_has_sent) {
    __cluster_barrier_arrive();
  } else {
    __cluster_barrier_arrive_relaxed();
  }
  __cluster_barrier_wait();
}

__device__ void send(MaxSum summary, MaxSum* inbox, int block) {
  *static_cast<MaxSum*>(__cluster_map_shared_rank(inbox, block)) = summary;
}

}  // namespace cluster
#endif

// Merges each line's `parts` summaries into one. A team of a warp or a block takes a line.
template <int Team>
__global__ void merge_parts(MaxSum* merged, const MaxSum* __restrict__ partials, long long lines,
                            long long parts) {
  long long line = (1ll * blockIdx.x * blockDim.x + threadIdx.x) / Team;
  if (line >= lines) return;
  MaxSum own = Merge::identity();
#pragma unroll 8
  for (Index part = threadIdx.x % Team; part < parts; part += Team) {
    own = Merge()(own, partials[line * parts + part]);
  }
  own = Team == kWarpSize ? warp_reduce(own, Merge()) : block_reduce(own, Merge());
  if (threadIdx.x % Team == 0) merged[line] = own;
}
