// Add up n numbers with a grid that may have far fewer threads than that. *out starts at 0.

extern "C" __global__ void sum_private(float* out, const float* x, int n) {
  int first = blockIdx.x * blockDim.x + threadIdx.x;
  int threads = gridDim.x * blockDim.x;
  // YOUR CODE STARTS HERE
  // TODO: one atomic for each thread, not one for each element.
  for (int i = first; i < n; i += threads) atomicAdd(out, x[i]);
  // YOUR CODE ENDS HERE
}
