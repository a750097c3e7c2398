// Softmax along any axis but the last. The array is seen as [outer, length, inner], and a column
// is what varies along `length`. A strip of neighbouring columns is held by a block or a cluster.

#include "softmax.cuh"

struct ColumnShape {
  Index outer, length, inner;
  Index pitch;  // between the rows of x; out has none
  Index parts;  // blocks for each strip
};

// Turns this block's summaries into the cluster's. A thread takes the slots that it wrote itself.
template <int Blocks, int Threads, int Width>
__device__ void merge_across_cluster(MaxSum (&summaries)[Width]) {
#if __CUDA_ARCH__ >= 900
  __shared__ MaxSum inbox[Blocks][Width];
  cluster::wait_until_all_started();
#pragma unroll 1
  for (int slot = threadIdx.x; slot < Width; slot += Threads) {
    for (int peer = 0; peer < Blocks; ++peer) {
      cluster::send(summaries[slot], &inbox[blockIdx.x % Blocks][slot], peer);
    }
  }
  cluster::meet(threadIdx.x / kWarpSize * kWarpSize < Width);
#pragma unroll 1
  for (int slot = threadIdx.x; slot < Width; slot += Threads) {
    summaries[slot] = merge_all<Blocks>([&](int peer) { return inbox[peer][slot]; });
  }
#endif
}

// `Lanes` threads lie side by side, each with a pack of N columns. The block's other threads lie
// below them, and every thread holds `Packs` rows.
template <class T, int N, int Packs, int Lanes, bool IgnoreNaN, int Threads, Pass Does, int Blocks>
__device__ void strip(T* __restrict__ out, const T* __restrict__ x, MaxSum* summaries,
                      ColumnShape shape) {
  constexpr int kDepth = Threads / Lanes, kWidth = Lanes * N;
  constexpr int kLayer = Lanes > kWarpSize ? Lanes : kWarpSize;  // threads that shuffles unite
  constexpr int kLayers = Threads / kLayer;

  // Blocks that run together should read neighbouring memory, so the strip varies fastest, except
  // within a cluster. Finishing runs backwards, to begin with what is still in the L2.
  unsigned block = Does == finish ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  unsigned strips = gridDim.x / unsigned(shape.parts);
  Index strip = Does == whole ? block / Blocks : block % strips;
  Index part = Does == whole ? block % Blocks : block / strips;

  int lane = threadIdx.x % Lanes;
  Index columns = shape.outer * shape.inner, column = strip * kWidth + lane * N;
  Index outer = shape.outer == 1 ? 0 : column / shape.inner, inner = column - outer * shape.inner;
  Index first_row = part * (kDepth * Packs) + threadIdx.x / Lanes;
  int rows_left = column < columns ? min(shape.length - first_row, Index(kDepth * Packs)) : 0;
  x += (outer * shape.length + first_row) * shape.pitch + inner;
  out += (outer * shape.length + first_row) * shape.inner + inner;

  Held<T, N, Packs> held;
#pragma unroll
  for (int k = 0; k < Packs; ++k, x += kDepth * shape.pitch) {
    held.fetch(k, x, k * kDepth < rows_left);
  }

  MaxSum own[N];
#pragma unroll
  for (int c = 0; c < N; ++c) {
    own[c] = Does == finish && column < columns ? summaries[column + c] : Merge::identity();
  }
  if constexpr (Does != finish) {
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
#pragma unroll
      for (int c = 0; c < N; ++c) own[c].max = fmaxf(own[c].max, float(held[k][c]));
    }
    held.forget_floats();
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
#pragma unroll
      for (int c = 0; c < N; ++c) {
        own[c].sum += __expf(widen<IgnoreNaN>(held[k][c]) - own[c].max);
      }
    }
    held.forget_floats();
  }

  if constexpr (Does == summarize || (Does == whole && kDepth * Blocks > 1)) {
    __shared__ MaxSum layers[kLayers][kWidth];
#pragma unroll
    for (int c = 0; c < N; ++c) {
      if constexpr (Lanes < kWarpSize) own[c] = warp_reduce<kWarpSize, Lanes>(own[c], Merge());
      if (threadIdx.x % kLayer < Lanes) layers[threadIdx.x / kLayer][c * Lanes + lane] = own[c];
    }
    __syncthreads();  // every layer's summaries are written

#pragma unroll 1
    for (int slot = threadIdx.x; slot < kWidth; slot += Threads) {
      MaxSum merged = merge_all<kLayers>([&](int layer) { return layers[layer][slot]; });
      Index its_column = strip * kWidth + slot % Lanes * N + slot / Lanes;
      if (Does == whole) layers[0][slot] = merged;
      if (Does == summarize && its_column < columns) {
        summaries[its_column * shape.parts + part] = merged;
      }
    }
    if (Does == summarize) return;

    if constexpr (Blocks > 1) merge_across_cluster<Blocks, Threads>(layers[0]);
    __syncthreads();  // the columns' summaries are written
#pragma unroll
    for (int c = 0; c < N; ++c) own[c] = layers[0][c * Lanes + lane];
  }

#pragma unroll
  for (int k = 0; k < Packs; ++k, out += kDepth * shape.inner) {
    Pack<T, N> pack = held[k];
#pragma unroll
    for (int c = 0; c < N; ++c) pack[c] = T(Scaler(own[c])(widen<IgnoreNaN>(pack[c])));
    if (k * kDepth < rows_left) store(out, pack);
  }
}

template <class T, int N, int Packs, int Lanes, bool IgnoreNaN, int Threads, Pass Does>
__global__ void __launch_bounds__(Threads, resident_blocks(Threads, Held<T, N, Packs>::kRegisters +
                                                                        2 * N + 20))
    columns(T* out, const T* x, MaxSum* summaries, ColumnShape shape) {
  strip<T, N, Packs, Lanes, IgnoreNaN, Threads, Does, 1>(out, x, summaries, shape);
}

#if __CUDA_ARCH__ >= 900
template <class T, int N, int Packs, int Lanes, bool IgnoreNaN, int Threads, int Blocks>
__global__ void __launch_bounds__(Threads, resident_blocks(Threads, Held<T, N, Packs>::kRegisters +
                                                                        2 * N + 20))
    __cluster_dims__(Blocks, 1, 1)
        cluster_columns(T* out, const T* x, MaxSum* summaries, ColumnShape shape) {
  cluster::say_started();
  strip<T, N, Packs, Lanes, IgnoreNaN, Threads, whole, Blocks>(out, x, summaries, shape);
}
#endif
