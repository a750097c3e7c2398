// Add 10 to each of n numbers, with a grid that may have far fewer threads than that.
//
// gridDim.x is the number of blocks.

extern "C" __global__ void add_10_stride(float* out, const float* x, int n) {
  // YOUR CODE STARTS HERE
  int threads = gridDim.x * blockDim.x;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += threads) {
    out[i] = x[i] + 10.0f;
  }
  // YOUR CODE ENDS HERE
}
