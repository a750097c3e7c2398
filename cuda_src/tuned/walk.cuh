// Visits every element of a pitched matrix once, in the widest loads that its alignment allows.
#pragma once

#include "row.cuh"

// Rows of the first array are `pitch` elements apart, and those of the second `other_pitch`.
// Where N > 1, the host has made sure that the two are equally misaligned in every row.
struct Shape {
  Index rows, cols, pitch, other_pitch;
};

template <int N>
struct Width {
  static constexpr int kValue = N;
};

// Who calls it: every thread of the grid.
// fetch(Width<W>, row, col) loads W elements, and use(fetched, row, col) takes them. A thread
// makes `Unroll` fetches before its first use, so that they are all under way at once.
// `Flat` promises a single row, which saves the divisions.
template <int N, int Unroll, bool Flat, class T, class Fetch, class Use>
__device__ void walk(const T* x, Shape shape, Fetch fetch, Use use) {
  Index rows = Flat ? 1 : shape.rows;
  Index places = shape.cols / N;  // for packs, in each row; a misaligned row leaves one empty
  Index tile = blockDim.x * Unroll;

  for (Index first = blockIdx.x * tile + threadIdx.x; first < rows * places;
       first += gridDim.x * tile) {
    decltype(fetch(Width<N>(), 0, 0)) fetched[Unroll];
    Index row_of[Unroll], col_of[Unroll];
    bool exists[Unroll];
    Index row = 0, place = first;
#pragma unroll
    for (int u = 0; u < Unroll; ++u, place += blockDim.x) {
      if (!Flat && place >= places) {
        Index passed = place / places;
        row += passed;
        place -= passed * places;
      }
      Row<N> span(x + row * shape.pitch, shape.cols);
      row_of[u] = row;
      col_of[u] = span.pack_column(place);
      exists[u] = row < rows && place < span.packs;
      if (exists[u]) fetched[u] = fetch(Width<N>(), row, col_of[u]);
    }
#pragma unroll
    for (int u = 0; u < Unroll; ++u) {
      if (exists[u]) use(fetched[u], row_of[u], col_of[u]);
    }
  }

  bool whole_packs = misalignment<N>(x) == 0 && shape.cols % N == 0 && shape.pitch % N == 0;
  if (whole_packs) return;
  Index threads = Index(gridDim.x) * blockDim.x;
  for (Index k = Index(blockIdx.x) * blockDim.x + threadIdx.x; k < rows * 2 * N; k += threads) {
    Index row = k / (2 * N);
    Row<N> span(x + row * shape.pitch, shape.cols);
    if (k % (2 * N) < span.loose) {
      Index col = span.loose_column(k % (2 * N));
      use(fetch(Width<1>(), row, col), row, col);
    }
  }
}
