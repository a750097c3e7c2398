// A tree in which neighbouring threads use neighbouring slots.
// *out starts at 0. The block's size is a power of two, up to 256.

extern "C" __global__ void sum_sequential(float* out, const float* x, int n) {
  __shared__ float slots[256];
  int t = threadIdx.x;
  int i = blockIdx.x * blockDim.x + t;
  slots[t] = i < n ? x[i] : 0.0f;
  __syncthreads();  // every slot is filled

  // YOUR CODE STARTS HERE
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) slots[t] += slots[t + half];
    __syncthreads();  // this level's sums are written before the next level reads them
  }
  // YOUR CODE ENDS HERE

  if (t == 0) atomicAdd(out, slots[0]);
}
