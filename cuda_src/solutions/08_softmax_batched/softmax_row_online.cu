// Softmax of each row of a matrix, reading the row twice instead of three times. A block takes a
// row, one tile at a time, and a tile has 8 elements for each thread. out starts as garbage.
// The block's size is a multiple of 32.

#include "block_reduce.cuh"
#include "max_sum.cuh"  // chapter 7's MaxSum and Merge

constexpr int kPerThread = 8;

// This thread's share of the tile that starts at column `tile`. Past the row's end it is -inf.
__device__ void load_tile(float (&values)[kPerThread], const float* x, int tile, int cols) {
  for (int k = 0; k < kPerThread; ++k) {
    int col = tile + k * blockDim.x + threadIdx.x;
    values[k] = col < cols ? x[col] : -INFINITY;
  }
}

extern "C" __global__ void softmax_row_online(float* out, const float* x, int cols) {
  x += blockIdx.x * cols;
  out += blockIdx.x * cols;
  int tile_size = kPerThread * blockDim.x;
  float values[kPerThread];

  MaxSum seen = Merge::identity();
  for (int tile = 0; tile < cols; tile += tile_size) {
    load_tile(values, x, tile, cols);
    // YOUR CODE STARTS HERE
    float max = seen.max;
    for (int k = 0; k < kPerThread; ++k) max = fmaxf(max, values[k]);
    float sum = seen.sum * expf(seen.max - max);  // one rescale serves the whole tile
    for (int k = 0; k < kPerThread; ++k) sum += expf(values[k] - max);
    seen = {max, sum};
    // YOUR CODE ENDS HERE
  }
  MaxSum row = block_reduce(seen, Merge());

  float scale = 1.0f / row.sum;
  for (int tile = 0; tile < cols; tile += tile_size) {
    load_tile(values, x, tile, cols);
    for (int k = 0; k < kPerThread; ++k) {
      int col = tile + k * blockDim.x + threadIdx.x;
      if (col < cols) out[col] = expf(values[k] - row.max) * scale;
    }
  }
}
