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
  // Breaking ties by column makes the answer the same in whatever order candidates meet.
  bool a_wins = a.value > b.value || (a.value == b.value && a.col < b.col);
  return a_wins ? a : b;
}

// Every lane calls it. Lane 0 gets the best of the warp.
__device__ Candidate warp_best(Candidate own) {
  for (int distance = 16; distance > 0; distance /= 2) {
    // A shuffle moves one number, so a struct goes field by field.
    Candidate other = {__shfl_down_sync(kAllLanes, own.value, distance),
                       __shfl_down_sync(kAllLanes, own.col, distance)};
    own = better(own, other);
  }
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
