// Add 10 to each of n numbers. Each block takes one tile, with 8 elements for each of its threads.

constexpr int kPerThread = 8;

extern "C" __global__ void add_10_coalesced(float* __restrict__ out, const float* __restrict__ x,
                                            int n) {
  int tile = blockIdx.x * blockDim.x * kPerThread;
  for (int k = 0; k < kPerThread; ++k) {
    // YOUR CODE STARTS HERE
    // TODO: each thread works through 8 elements of its own, side by side.
    int i = tile + threadIdx.x * kPerThread + k;
    // YOUR CODE ENDS HERE
    if (i < n) out[i] = x[i] + 10.0f;
  }
}
