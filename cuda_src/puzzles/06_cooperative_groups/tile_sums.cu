// Add up each row of a narrow matrix, with a tile of 8 threads for each row.
// out starts as garbage. The block's size is a multiple of 32.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

constexpr int kTileSize = 8;

extern "C" __global__ void tile_sums(float* out, const float* x, int rows, int cols) {
  cg::thread_block block = cg::this_thread_block();
  // YOUR CODE STARTS HERE
  // TODO: partition the block, find this tile's row, and reduce it.
  // YOUR CODE ENDS HERE
}
