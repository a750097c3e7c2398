// Visits every element of a pitched matrix once, in the widest loads that its alignment allows.
#pragma once

#include "row.cuh"

// Rows of the first array are `pitch` elements apart, and those of the second `other_pitch`.
// Where N > 1, the host has made sure that the two are equally misaligned in every row.
struct Shape {
  Index rows, cols, pitch, other_pitch, chunks_per_row;
};

template <int N>
struct Width {
  static constexpr int kValue = N;
};

// Rows are cut into chunks. A team of `Lanes` threads takes a chunk, and each makes `Unroll` loads
// of N elements, all before it uses the first. `Flat` promises one row, which saves a division.
// Unless `Ragged`, every row is whole, aligned packs.
template <int N, int Unroll, int Lanes, bool Flat, bool Ragged, int Threads>
struct Walk {
  static constexpr int kThreads = Threads;
  static constexpr int kRegisters = (N > 1 ? 4 : 1) * Unroll;  // for the loads from one array
  static constexpr int kOtherRegisters = sizeof(Index) == 8 ? 40 : 24;

  // Who calls it: every thread of the grid.
  // fetch(Width<W>, row, col) loads W elements, and use(fetched, row, col) takes them.
  // `Once` promises a team for every chunk. Otherwise teams stride over the chunks.
  template <bool Once, class T, class Fetch, class Use>
  __device__ static void over(const T* x, Shape shape, Fetch fetch, Use use) {
    int lane = threadIdx.x % Lanes;
    Count teams = Count(gridDim.x) * (Threads / Lanes);
    Count per_row = shape.chunks_per_row;
    Count first = Count(blockIdx.x) * (Threads / Lanes) + threadIdx.x / Lanes;

    for (Count chunk = first; (Once && Flat) || chunk < shape.rows * per_row; chunk += teams) {
      Index row = Flat ? 0 : chunk / per_row;
      Index pack = (chunk - row * per_row) * (Lanes * Unroll) + lane;
      Row<N> span(x + row * shape.pitch, shape.cols, Ragged);
      Index col = span.pack_column(pack);
      int left = min(span.packs - pack, Index(Lanes * Unroll));

      // The first lanes of a row's first chunk take its loose ends, one element each.
      bool has_loose = Ragged && pack < span.loose && pack < Lanes;
      decltype(fetch(Width<1>(), 0, 0)) loose = {};
      decltype(fetch(Width<N>(), 0, 0)) fetched[Unroll] = {};
      if (has_loose) loose = fetch(Width<1>(), row, span.loose_column(lane));
      if (left > (Unroll - 1) * Lanes) {  // with no tests between them, the loads stay together
#pragma unroll
        for (int u = 0; u < Unroll; ++u) fetched[u] = fetch(Width<N>(), row, col + u * Lanes * N);
      } else {
#pragma unroll
        for (int u = 0; u < Unroll - 1; ++u) {
          if (u * Lanes < left) fetched[u] = fetch(Width<N>(), row, col + u * Lanes * N);
        }
      }
#pragma unroll
      for (int u = 0; u < Unroll; ++u) {
        if (u * Lanes < left) use(fetched[u], row, col + u * Lanes * N);
      }
      if (has_loose) use(loose, row, span.loose_column(lane));
      if (Once) break;
    }
  }
};
