// The reusable core of a library's softmax, for one tile. All outputs start as garbage.

#include "thread_cluster.cuh"

// Every thread of the block calls it, with its own slice of the tile.
// It leaves exp(x - max) in the slice, and each row's max and sum in every thread of that row.
// It does not divide: the caller may have more tiles to merge first.
template <class Cluster, class Acc>
__device__ void blockwise_softmax(Acc (&slice)[Cluster::kMRepeat][Cluster::kKRepeat],
                                  Acc (&max)[Cluster::kMRepeat], Acc (&sum)[Cluster::kMRepeat],
                                  Acc* work) {
  auto larger = [](Acc a, Acc b) { return fmax(a, b); };
  auto plus = [](Acc a, Acc b) { return a + b; };
  for (int m = 0; m < Cluster::kMRepeat; ++m) {
    // YOUR CODE STARTS HERE
    // TODO: reduce within the slice first, then call Cluster::reduce_row(value, op, work).
    max[m] = lowest<Acc>();
    sum[m] = 0;
    // YOUR CODE ENDS HERE
  }
}

// Shows what one call leaves behind, for rows that fit one tile.
template <int M, int K, int MRepeat, int KRepeat, class Acc>
__global__ void blockwise_tile(float* out, float* maxima, float* sums, const float* x, int rows,
                               int cols) {
  using Cluster = ThreadCluster<M, K, MRepeat, KRepeat>;
  __shared__ Acc work[M * K];
  Acc slice[MRepeat][KRepeat], max[MRepeat], sum[MRepeat];
  Cluster::load(slice, x, rows, cols, 0);
  blockwise_softmax<Cluster>(slice, max, sum, work);
  Cluster::store(out, slice, rows, cols, 0);
  Cluster::store_per_row(maxima, max, rows);
  Cluster::store_per_row(sums, sum, rows);
}
