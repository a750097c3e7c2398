// Add up n numbers with no shared memory: each warp sums its 32, and adds that to *out, which
// starts at 0. The block's size is a multiple of 32.

constexpr unsigned kAllLanes = 0xffffffffu;

extern "C" __global__ void sum_warp(float* out, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = i < n ? x[i] : 0.0f;  // spare lanes stay, because the others will ask for their value

  // YOUR CODE STARTS HERE
  // TODO: five steps, in each of which a lane adds the sum of a higher lane.
  // YOUR CODE ENDS HERE

  if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}
