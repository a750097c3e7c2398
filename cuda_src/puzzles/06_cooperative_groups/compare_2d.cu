// Are two matrices equal? The answer, 1 or 0, goes to *out, which starts as garbage.
//
// Row r of a starts at a[r * a_pitch], and only its first `cols` elements count; likewise b.
// The host launches start with one thread, then compare_2d with blocks of 32 x 32.

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

struct Equal {
  __device__ bool operator()(float a, float b) const { return a == b; }
};

// YOUR CODE STARTS HERE
// TODO: there are two bugs between here and the end marker.
extern "C" __global__ void start(int* out) { *out = 0; }

// Every thread of the group calls it. Thread 0 learns whether all of them said yes.
__device__ int all_of(cg::thread_group group, int* flags, int flag) {
  int t = group.thread_rank();
  flags[t] = flag;
  for (int half = group.size() / 2; half > 0; half /= 2) {
    group.sync();
    if (t < half) flags[t] = Equal()(flags[t], flags[t + half]);
  }
  return t == 0 ? flags[0] : 0;
}

__device__ void publish(int* out, int block_verdict) { atomicAdd(out, block_verdict); }
// YOUR CODE ENDS HERE

extern "C" __global__ void compare_2d(int* out, const float* a, const float* b, int rows, int cols,
                                      int a_pitch, int b_pitch) {
  __shared__ int flags[32 * 32];
  cg::thread_block block = cg::this_thread_block();
  int first_row = blockIdx.y * blockDim.y + threadIdx.y;
  int first_col = blockIdx.x * blockDim.x + threadIdx.x;

  int holds = 1;
  for (int row = first_row; row < rows; row += gridDim.y * blockDim.y) {
    for (int col = first_col; col < cols; col += gridDim.x * blockDim.x) {
      holds &= Equal()(a[row * a_pitch + col], b[row * b_pitch + col]);
    }
  }
  int verdict = all_of(block, flags, holds);
  if (block.thread_rank() == 0) publish(out, verdict);
}
