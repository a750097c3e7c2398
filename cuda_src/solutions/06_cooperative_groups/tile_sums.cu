// Add up each row of a narrow matrix, with a tile of 8 threads for each row.
// out starts as garbage. The block's size is a multiple of 32.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

constexpr int kTileSize = 8;

extern "C" __global__ void tile_sums(float* out, const float* x, int rows, int cols) {
  cg::thread_block block = cg::this_thread_block();
  // YOUR CODE STARTS HERE
  auto tile = cg::tiled_partition<kTileSize>(block);
  int row = blockIdx.x * tile.meta_group_size() + tile.meta_group_rank();
  if (row >= rows) return;  // a tile leaves as one, so nobody is left waiting for it

  float sum = 0.0f;
  for (int col = tile.thread_rank(); col < cols; col += kTileSize) sum += x[row * cols + col];
  sum = cg::reduce(tile, sum, cg::plus<float>());
  if (tile.thread_rank() == 0) out[row] = sum;
  // YOUR CODE ENDS HERE
}
