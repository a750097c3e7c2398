// Find the column of each row's largest element; of several equal ones, the first.
// Each block is one warp and takes one row. out starts as garbage, and x holds no NaN.

#include <math.h>

constexpr unsigned kAllLanes = 0xffffffffu;

struct Candidate {
  float value;
  int col;
};

// YOUR CODE STARTS HERE
__device__ Candidate better(Candidate a, Candidate b) {
  // TODO: return the winner.
  return b;
}

// Every lane calls it. Lane 0 gets the best of the warp.
__device__ Candidate warp_best(Candidate own) {
  // TODO: a tree of shuffles.
  return own;
}
// YOUR CODE ENDS HERE

extern "C" __global__ void argmax(int* out, const float* x, int cols) {
  const float* row = x + blockIdx.x * cols;
  Candidate best = {-INFINITY, cols};  // loses to any real element
  for (int col = threadIdx.x; col < cols; col += 32) best = better(best, {row[col], col});
  best = warp_best(best);
  if (threadIdx.x == 0) out[blockIdx.x] = best.col;
}
