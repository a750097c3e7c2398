// Softmax along rows that are too short, and too odd, to be made of aligned packs. A block moves
// many rows through shared memory as one long run, and its threads pick their rows out of that.

#include "softmax.cuh"

constexpr int kThreads = 256;

// `Team` lanes share a row, with up to `Items` elements each, and take `Turns` rows in turn.
template <class T, int Items, int Team, int Turns, bool IgnoreNaN>
__global__ void __launch_bounds__(kThreads)
    short_rows(T* __restrict__ out, const T* __restrict__ x, long long rows, long long row_length) {
  constexpr int N = Pack<T>::kSize;
  constexpr int kRows = kThreads / Team * Turns;
  constexpr int kPacks = (Items * Turns + N - 1) / N;  // for each thread
  __shared__ Words<16> buffer[kPacks * kThreads + 2];

  int cols = Team == 1 ? Items : row_length;
  Index first_row = Index(blockIdx.x) * kRows;
  int tile_rows = min(Index(kRows), Index(rows) - first_row);
  x += first_row * cols;
  out += first_row * cols;
  Row<N> span(x, tile_rows * cols);
  T* tile = reinterpret_cast<T*>(buffer) + misalignment<N>(x);  // aligned as x is
  int t = threadIdx.x, packs = span.packs, loose = span.loose_column(t);

  Held<T, N, kPacks> held;
#pragma unroll
  for (int k = 0; k < kPacks; ++k) {
    held.fetch(k, x + span.head + (k * kThreads + t) * N, k * kThreads + t < packs);
  }
  if (t < span.loose) tile[loose] = x[loose];
#pragma unroll
  for (int k = 0; k < kPacks; ++k) {
    int pack = k * kThreads + t;
    if (pack < packs) reinterpret_cast<Words<16>*>(tile + span.head)[pack] = held.raw[k];
  }
  __syncthreads();  // the tile is in

#pragma unroll
  for (int turn = 0; turn < Turns; ++turn) {
    int row = turn * (kThreads / Team) + t / Team;
    T* mine = tile + row * cols + t % Team;
    int remaining = row < tile_rows ? cols - t % Team : 0;

    float values[Items], max = -FLT_MAX, sum = 0.0f;
#pragma unroll
    for (int k = 0; k < Items; ++k) {
      values[k] = k * Team < remaining ? widen<IgnoreNaN>(mine[k * Team]) : -INFINITY;
      max = fmaxf(max, values[k]);
    }
    max = warp_reduce<Team>(max, Max());
#pragma unroll
    for (float& value : values) sum += value = __expf(value - max);
    float scale = __fdividef(1.0f, warp_reduce<Team>(sum, Sum()));
#pragma unroll
    for (int k = 0; k < Items; ++k) {
      if (k * Team < remaining) mine[k * Team] = T(values[k] * scale);
    }
  }
  __syncthreads();  // the tile is ready to go out

#pragma unroll
  for (int k = 0; k < kPacks; ++k) {
    int column = span.head + (k * kThreads + t) * N;
    if (k * kThreads + t < packs) store(out + column, *reinterpret_cast<Pack<T>*>(tile + column));
  }
  if (t < span.loose) out[loose] = tile[loose];
}
