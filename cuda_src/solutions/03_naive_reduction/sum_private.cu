// Add up n numbers with a grid that may have far fewer threads than that. *out starts at 0.

extern "C" __global__ void sum_private(float* out, const float* x, int n) {
  int first = blockIdx.x * blockDim.x + threadIdx.x;
  int threads = gridDim.x * blockDim.x;
  // YOUR CODE STARTS HERE
  float sum = 0.0f;
  for (int i = first; i < n; i += threads) sum += x[i];
  atomicAdd(out, sum);
  // YOUR CODE ENDS HERE
}
