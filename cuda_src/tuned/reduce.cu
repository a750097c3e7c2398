// Sum, max and compare: one launch, and the same bits every time.

#include "block_reduce.cuh"
#include "operators.cuh"
#include "walk.cuh"

// As in NumPy, a NaN is passed on.
struct MaxOrNan : Max {
  __device__ float operator()(float a, float b) const {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return isnan(a) | isnan(b) ? NAN : fmaxf(a, b);
#endif
  }
};

// A block's result and the news that it is there travel in one word, so no fence is needed and
// the hand-over takes one trip to the L2 instead of three. An empty mailbox is 0.
using Mailbox = unsigned long long;
constexpr Mailbox kFull = 1ull << 32;

// Like block_reduce, but only warp 0 gets the result, which saves a barrier.
template <int Threads, class Op>
__device__ float reduce_to_first_warp(float value, Op op) {
  __shared__ float per_warp[kWarpSize];
  value = warp_reduce(value, op);
  if (Threads == kWarpSize) return value;
  if (threadIdx.x % kWarpSize == 0) per_warp[threadIdx.x / kWarpSize] = value;
  __syncthreads();  // every warp's result is written
  if (threadIdx.x >= kWarpSize) return value;
  return warp_reduce(threadIdx.x < Threads / kWarpSize ? per_warp[threadIdx.x] : op.identity(), op);
}

// Who calls it: every thread of the grid. Returns true in the one thread that gets the result.
// Only the last block ever waits, so the others can always finish. It leaves the mailboxes empty.
template <int Threads, class Op>
__device__ bool grid_reduce(float& value, Op op, Mailbox* mailboxes) {
  int senders = gridDim.x - 1;
  if (blockIdx.x == senders) {
    for (int sender = threadIdx.x; sender < senders; sender += Threads) {
      Mailbox letter = 0;
      while (letter == 0) letter = atomicExch(mailboxes + sender, 0);
      value = op(value, __uint_as_float(unsigned(letter)));
    }
  }
  value = reduce_to_first_warp<Threads>(value, op);
  if (threadIdx.x > 0) return false;
  if (blockIdx.x < senders) atomicExch(mailboxes + blockIdx.x, kFull | __float_as_uint(value));
  return blockIdx.x == senders;
}

// `Alone` promises one block that covers the array, which is 0.2 us of a tiny call's 2.5.
template <class T, class Walk, class Op, bool Alone>
__global__ void __launch_bounds__(512,
                                  resident_blocks(512, Walk::kOtherRegisters + Walk::kRegisters))
    reduce(T* out, const T* __restrict__ x, Mailbox* mailboxes, Shape shape) {
  Op op;
  float result = op.identity();
  Walk::template over<Alone>(
      x, shape,
      [&](auto width, Index row, Index col) {
        return load<decltype(width)::kValue>(x + row * shape.pitch + col);
      },
      [&](auto pack, Index, Index) {
        float of_pack = pack[0];
        for (int k = 1; k < pack.kSize; ++k) of_pack = op(of_pack, pack[k]);
        result = op(result, of_pack);
      });
  if constexpr (Alone) {
    result = reduce_to_first_warp<Walk::kThreads>(result, op);
    if (threadIdx.x == 0) *out = T(result);
  } else {
    if (grid_reduce<Walk::kThreads>(result, op, mailboxes)) *out = T(result);
  }
}

enum Relation { eq, lt, gt };

template <class T, int N>
struct Twins {
  Pack<T, N> a, b;
};

template <class T, class Walk, Relation Asked, bool Alone>
__global__ void __launch_bounds__(512, resident_blocks(512, Walk::kOtherRegisters +
                                                                2 * Walk::kRegisters))
    compare(bool* out, const T* __restrict__ a, const T* __restrict__ b, Mailbox* mailboxes,
            Shape shape) {
  bool holds = true;
  Walk::template over<Alone>(
      a, shape,
      [&](auto width, Index row, Index col) {
        constexpr int kWidth = decltype(width)::kValue;
        return Twins<T, kWidth>{load<kWidth>(a + row * shape.pitch + col),
                                load<kWidth>(b + row * shape.other_pitch + col)};
      },
      [&](auto twins, Index, Index) {
        for (int k = 0; k < twins.a.kSize; ++k) {
          float left = twins.a[k], right = twins.b[k];
          holds &= Asked == eq ? left == right : Asked == lt ? left < right : left > right;
        }
      });
  Mailbox tally = __syncthreads_and(holds) ? 0 : kFull;
  if (threadIdx.x > 0) return;

  // One atomic does it: the low half counts the blocks, and the high half those that object.
  if (!Alone) {
    tally += atomicAdd(mailboxes, tally + 1);
    if (unsigned(tally) != gridDim.x - 1) return;
    atomicExch(mailboxes, 0);
  }
  *out = tally < kFull;
}
