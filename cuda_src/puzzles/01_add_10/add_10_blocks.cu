// Add 10 to each of n numbers, with one thread for each, in as many blocks as that takes.
//
// blockIdx.x is the number of this thread's block, and blockDim.x is the size of every block.

extern "C" __global__ void add_10_blocks(float* out, const float* x, int n) {
  // YOUR CODE STARTS HERE
  // TODO: every block computes the same indexes. Give each block its own.
  int i = threadIdx.x;
  if (i < n) out[i] = x[i] + 10.0f;
  // YOUR CODE ENDS HERE
}
