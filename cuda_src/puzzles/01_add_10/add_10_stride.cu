// Add 10 to each of n numbers, with a grid that may have far fewer threads than that.
//
// gridDim.x is the number of blocks.

extern "C" __global__ void add_10_stride(float* out, const float* x, int n) {
  // YOUR CODE STARTS HERE
  // TODO: this stops after one element for each thread.
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = x[i] + 10.0f;
  // YOUR CODE ENDS HERE
}
