// The reusable core of a softmax, for one tile (chapter 9).
#pragma once

#include "thread_cluster.cuh"

// Who calls it: every thread of the block, with its own slice of the tile.
// What it leaves: exp(x - max) in the slice, and each row's max and sum in every thread of that
// row. It does not divide. Under IgnoreNaN, a NaN counts as -inf.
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
      value = IgnoreNaN && isnan(value) ? 0 : exp(value - max[m]);
      sum[m] += value;
    }
    sum[m] = Cluster::reduce_row(sum[m], [](Acc a, Acc b) { return a + b; }, work);
  }
}
