// One tree for eight times the elements: each block takes a tile with 8 for each of its threads.
// *out starts at 0. The block's size is a power of two, up to 256.

constexpr int kPerThread = 8;

extern "C" __global__ void sum_eight(float* out, const float* x, int n) {
  __shared__ float slots[256];
  int t = threadIdx.x;
  int tile = blockIdx.x * blockDim.x * kPerThread;

  // YOUR CODE STARTS HERE
  // TODO: this covers only the first eighth of the tile.
  slots[t] = tile + t < n ? x[tile + t] : 0.0f;
  // YOUR CODE ENDS HERE
  __syncthreads();  // every slot is filled

  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) slots[t] += slots[t + half];
    __syncthreads();  // this level's sums are written before the next level reads them
  }
  if (t == 0) atomicAdd(out, slots[0]);
}
