// A block as an M x K cluster of threads, each with an MRepeat x KRepeat slice of a tile in its
// registers (chapter 9). threadIdx.y runs over the M rows and threadIdx.x over the K columns.
#pragma once

#include <float.h>
#include <math.h>

// Where a running max starts. It is finite, so that a row of -inf gives zeros and not NaN.
template <class Acc>
__device__ Acc lowest() {
  return sizeof(Acc) == sizeof(double) ? Acc(-DBL_MAX) : Acc(-FLT_MAX);
}

template <int M, int K, int MRepeat, int KRepeat>
struct ThreadCluster {
  static_assert((K & (K - 1)) == 0, "K must be a power of two");
  static constexpr int kMRepeat = MRepeat, kKRepeat = KRepeat, kTileCols = K * KRepeat;

  // Where slice[m][k] lies in the matrix. Neighbouring threads hold neighbouring columns.
  __device__ static int row(int m) { return (blockIdx.x * MRepeat + m) * M + threadIdx.y; }
  __device__ static int col(int k, int tile) { return tile + k * K + threadIdx.x; }

  // Who calls it: every thread of the block. `work` is shared memory for M * K values.
  // Where the result is: in all K threads of each row.
  template <class Acc, class Op>
  __device__ static Acc reduce_row(Acc value, Op op, Acc* work) {
    Acc* slots = work + threadIdx.y * K;
    int t = threadIdx.x;
    slots[t] = value;
    __syncthreads();  // every slot is filled
    for (int half = K / 2; half > 0; half /= 2) {
      if (t < half) slots[t] = op(slots[t], slots[t + half]);
      __syncthreads();  // this level is written before the next level reads it
    }
    value = slots[0];
    __syncthreads();  // everyone has the result, so the next call may overwrite it
    return value;
  }

  // What lies outside the matrix is loaded as -inf.
  template <class Acc>
  __device__ static void load(Acc (&slice)[MRepeat][KRepeat], const float* x, int rows, int cols,
                              int tile) {
    for (int m = 0; m < MRepeat; ++m) {
      for (int k = 0; k < KRepeat; ++k) {
        bool inside = row(m) < rows && col(k, tile) < cols;
        slice[m][k] = inside ? x[row(m) * cols + col(k, tile)] : -INFINITY;
      }
    }
  }

  template <class Acc>
  __device__ static void store(float* out, const Acc (&slice)[MRepeat][KRepeat], int rows, int cols,
                               int tile) {
    for (int m = 0; m < MRepeat; ++m) {
      for (int k = 0; k < KRepeat; ++k) {
        if (row(m) < rows && col(k, tile) < cols) out[row(m) * cols + col(k, tile)] = slice[m][k];
      }
    }
  }

  // Every thread of a row holds the same value, and the last of them stores it.
  template <class Acc>
  __device__ static void store_per_row(float* out, const Acc (&values)[MRepeat], int rows) {
    for (int m = 0; m < MRepeat; ++m) {
      if (row(m) < rows && threadIdx.x == K - 1) out[row(m)] = values[m];
    }
  }
};
