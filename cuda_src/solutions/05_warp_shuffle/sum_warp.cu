// Add up n numbers with no shared memory: each warp sums its 32, and adds that to *out, which
// starts at 0. The block's size is a multiple of 32.

constexpr unsigned kAllLanes = 0xffffffffu;

extern "C" __global__ void sum_warp(float* out, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = i < n ? x[i] : 0.0f;  // spare lanes stay, because the others will ask for their value

  // YOUR CODE STARTS HERE
  for (int distance = 16; distance > 0; distance /= 2) {
    sum += __shfl_down_sync(kAllLanes, sum, distance);
  }
  // YOUR CODE ENDS HERE

  if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}
