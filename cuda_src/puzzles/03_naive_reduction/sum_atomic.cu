// Add up n numbers with one thread for each. *out starts at 0.

extern "C" __global__ void sum_atomic(float* out, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  // YOUR CODE STARTS HERE
  // TODO: why does this lose most of the numbers?
  if (i < n) *out += x[i];
  // YOUR CODE ENDS HERE
}
