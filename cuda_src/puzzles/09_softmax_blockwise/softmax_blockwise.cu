// A whole softmax around the blockwise core, for rows of any number of tiles.
// out starts as garbage.

#include "blockwise_softmax.cuh"  // the core, as you have now written it
#include "max_sum.cuh"

template <int M, int K, int MRepeat, int KRepeat>
__global__ void softmax_blockwise(float* out, const float* x, int rows, int cols) {
  using Cluster = ThreadCluster<M, K, MRepeat, KRepeat>;
  __shared__ float work[M * K];
  float slice[MRepeat][KRepeat], max[MRepeat], sum[MRepeat];
  MaxSum row[MRepeat];
  for (MaxSum& summary : row) summary = Merge::identity();

  for (int tile = 0; tile < cols; tile += Cluster::kTileCols) {
    Cluster::load(slice, x, rows, cols, tile);
    // YOUR CODE STARTS HERE
    // TODO: this forgets every tile but the last.
    blockwise_softmax<Cluster, false>(slice, max, sum, work);
    for (int m = 0; m < MRepeat; ++m) row[m] = {max[m], sum[m]};
    // YOUR CODE ENDS HERE
  }

  for (int tile = 0; tile < cols; tile += Cluster::kTileCols) {
    Cluster::load(slice, x, rows, cols, tile);
    // YOUR CODE STARTS HERE
    // TODO: the slice holds x again. Make it the softmax.
    // YOUR CODE ENDS HERE
    Cluster::store(out, slice, rows, cols, tile);
  }
}
