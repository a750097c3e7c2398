// Softmax along rows, which are held in the registers of a few lanes, a block or a cluster.

#include "softmax.cuh"

struct RowShape {
  Index rows, cols, pitch;  // the pitch is x's; out has none
  Index parts;              // blocks for each row
};

// `Team` threads of a block share a row, with up to `Packs` packs of N each. A `Ragged` row may
// have loose ends, and the first threads of its team take one such element each.
template <class T, int N, int Packs, int Team, bool Ragged, bool IgnoreNaN, bool Streaming = false>
struct RowShare {
  Held<T, N, Packs> held;
  float loose = -INFINITY;
  Index first_column, loose_column;
  int packs_left;  // from this thread's first to the end of the row
  bool has_loose;

  __device__ RowShare(const T* row, Index cols, Index part) {
    Row<N> span(row, cols, Ragged);
    int rank = threadIdx.x % Team;
    Index first = part * (Packs * Team) + rank;
    first_column = span.pack_column(first);
    packs_left = min(span.packs - first, Index(Packs * Team));
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
      held.template fetch<Streaming>(k, row + first_column + k * Team * N, k * Team < packs_left);
    }
    has_loose = Ragged && part == 0 && rank < span.loose;
    loose_column = span.loose_column(rank);
    if (has_loose) loose = widen<IgnoreNaN>(row[loose_column]);
  }

  __device__ MaxSum summary() {
    MaxSum own = {fmaxf(loose, -FLT_MAX), 0.0f};
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
      for (T value : held[k].values) own.max = fmaxf(own.max, float(value));
    }
    held.forget_floats();
    if (Ragged) own.sum = __expf(loose - own.max);
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
      for (T value : held[k].values) own.sum += __expf(widen<IgnoreNaN>(value) - own.max);
    }
    held.forget_floats();
    return own;
  }

  __device__ void write(T* row, Scaler softmax) {
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
      Pack<T, N> pack = held[k];
      for (T& value : pack.values) value = T(softmax(widen<IgnoreNaN>(value)));
      if (k * Team < packs_left) store<Streaming>(row + first_column + k * Team * N, pack);
    }
    if (has_loose) row[loose_column] = T(softmax(loose));
  }
};

// Enough for a thread's share and its work on it, with nothing spilled to memory.
template <class T, int N, int Packs, bool Ragged>
__host__ __device__ constexpr int registers() {
  return Held<T, N, Packs>::kRegisters + 16 + (Ragged ? 8 : 0) + (sizeof(T) == 2 ? 8 : 0);
}

// A team is part of a warp, a warp, or the whole block.
template <class T, int N, int Packs, int Team, bool Ragged, bool IgnoreNaN, int Threads, Pass Does>
__global__ void __launch_bounds__(Threads,
                                  resident_blocks(Threads, registers<T, N, Packs, Ragged>()))
    rows(T* __restrict__ out, const T* __restrict__ x, MaxSum* summaries, RowShape shape) {
  Index row = Index(blockIdx.x) * (Threads / Team) + threadIdx.x / Team, part = 0;
  // Finishing runs backwards, to begin with what the first launch left in the L2, and streams, so
  // as not to push the rest of that out.
  constexpr bool kFinishes = Does == finish || Does == merge_and_finish;
  if (Does != whole) {
    unsigned block = kFinishes ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    row = block / unsigned(shape.parts);
    part = block % unsigned(shape.parts);
  }
  Index cols = row < shape.rows ? shape.cols : 0;  // a spare team stays for the shuffles
  RowShare<T, N, Packs, Team, Ragged, IgnoreNaN, kFinishes> share(x + row * shape.pitch, cols,
                                                                  part);

  MaxSum summary = Merge::identity();
  if constexpr (Does == finish) {
    summary = summaries[row];
  } else if constexpr (Does == merge_and_finish) {
#pragma unroll 1
    for (int k = threadIdx.x; k < shape.parts; k += Threads) {
      summary = Merge()(summary, summaries[row * shape.parts + k]);
    }
    summary = block_reduce(summary, Merge());
  } else if constexpr (Team <= kWarpSize) {
    summary = warp_reduce<Team>(share.summary(), Merge());
  } else {
    summary = block_reduce(share.summary(), Merge());
  }

  if (Does != summarize) {
    share.write(out + row * shape.cols, summary);
  } else if (threadIdx.x == 0) {
    summaries[blockIdx.x] = summary;
  }
}

#if __CUDA_ARCH__ >= 900
template <class T, int N, int Packs, int Threads, bool Ragged, bool IgnoreNaN, int Blocks>
__global__ void __launch_bounds__(Threads,
                                  resident_blocks(Threads, registers<T, N, Packs, Ragged>()))
    __cluster_dims__(Blocks, 1, 1)
        cluster_rows(T* __restrict__ out, const T* __restrict__ x, MaxSum*, RowShape shape) {
  __shared__ MaxSum inbox[Blocks];
  Index row = blockIdx.x / Blocks;
  int rank = blockIdx.x % Blocks, lane = threadIdx.x % kWarpSize;
  cluster::say_started();
  RowShare<T, N, Packs, Threads, Ragged, IgnoreNaN> share(x + row * shape.pitch, shape.cols, rank);
  MaxSum summary = block_reduce(share.summary(), Merge());

  cluster::wait_until_all_started();
  if (threadIdx.x < Blocks) cluster::send(summary, inbox + rank, threadIdx.x);
  cluster::meet(threadIdx.x < kWarpSize);
  share.write(out + row * shape.cols, warp_reduce<Blocks>(inbox[lane % Blocks], Merge()));
}
#endif
