// Add up n numbers. Each block sums its own in shared memory, and adds that to *out, which starts
// at 0. The block's size is a power of two, up to 256.

extern "C" __global__ void sum_interleaved(float* out, const float* x, int n) {
  __shared__ float slots[256];
  int t = threadIdx.x;
  int i = blockIdx.x * blockDim.x + t;
  slots[t] = i < n ? x[i] : 0.0f;
  __syncthreads();  // every slot is filled

  // YOUR CODE STARTS HERE
  // TODO: for a gap of 1, 2, 4 and so on, add slots that are that far apart.
  // YOUR CODE ENDS HERE

  if (t == 0) atomicAdd(out, slots[0]);
}
