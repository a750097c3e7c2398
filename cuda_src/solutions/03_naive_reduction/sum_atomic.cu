// Add up n numbers with one thread for each. *out starts at 0.

extern "C" __global__ void sum_atomic(float* out, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  // YOUR CODE STARTS HERE
  // The read, the add and the write happen as one step that no other thread can split.
  if (i < n) atomicAdd(out, x[i]);
  // YOUR CODE ENDS HERE
}
