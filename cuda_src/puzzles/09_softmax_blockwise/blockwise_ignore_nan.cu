// The same core with a switch: under IgnoreNaN, a NaN counts as -inf. Without it, a NaN stays in
// its place and spoils its row's sum, though not the max. All outputs start as garbage.

#include "thread_cluster.cuh"

template <class Cluster, bool IgnoreNaN, class Acc>
__device__ void blockwise_softmax(Acc (&slice)[Cluster::kMRepeat][Cluster::kKRepeat],
                                  Acc (&max)[Cluster::kMRepeat], Acc (&sum)[Cluster::kMRepeat],
                                  Acc* work) {
  for (int m = 0; m < Cluster::kMRepeat; ++m) {
    max[m] = lowest<Acc>();
    for (Acc value : slice[m]) max[m] = fmax(max[m], value);
    max[m] = Cluster::reduce_row(max[m], [](Acc a, Acc b) { return fmax(a, b); }, work);

    sum[m] = 0;
    for (Acc& value : slice[m]) {
      // YOUR CODE STARTS HERE
      // TODO: honour IgnoreNaN.
      value = exp(value - max[m]);
      // YOUR CODE ENDS HERE
      sum[m] += value;
    }
    sum[m] = Cluster::reduce_row(sum[m], [](Acc a, Acc b) { return a + b; }, work);
  }
}

template <bool IgnoreNaN>
__global__ void blockwise_ignore_nan(float* out, float* maxima, float* sums, const float* x,
                                     int rows, int cols) {
  using Cluster = ThreadCluster<4, 8, 1, 4>;
  __shared__ float work[4 * 8];
  float slice[1][4], max[1], sum[1];
  Cluster::load(slice, x, rows, cols, 0);
  blockwise_softmax<Cluster, IgnoreNaN>(slice, max, sum, work);
  Cluster::store(out, slice, rows, cols, 0);
  Cluster::store_per_row(maxima, max, rows);
  Cluster::store_per_row(sums, sum, rows);
}
