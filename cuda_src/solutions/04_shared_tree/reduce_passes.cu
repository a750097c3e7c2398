// One pass of a reduction: block b combines its tile of x into out[b], which starts as garbage.
// A tile has 8 elements for each thread. The block's size is a power of two, up to 256.
//
// Op is Sum or Max: op(a, b) combines two values, and op.identity() is the value that changes
// nothing.

#include "operators.cuh"

constexpr int kPerThread = 8;

template <class Op>
__global__ void reduce_pass(float* out, const float* x, int n) {
  __shared__ float slots[256];
  int t = threadIdx.x;
  int tile = blockIdx.x * blockDim.x * kPerThread;
  Op op;

  // YOUR CODE STARTS HERE
  float result = op.identity();
  for (int k = 0; k < kPerThread; ++k) {
    int i = tile + k * blockDim.x + t;
    result = op(result, i < n ? x[i] : op.identity());
  }
  slots[t] = result;
  __syncthreads();  // every slot is filled

  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) slots[t] = op(slots[t], slots[t + half]);
    __syncthreads();  // this level is written before the next level reads it
  }
  // YOUR CODE ENDS HERE

  if (t == 0) out[blockIdx.x] = slots[0];
}
