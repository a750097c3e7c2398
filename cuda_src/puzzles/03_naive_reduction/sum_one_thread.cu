// Add up n numbers with a single thread. *out starts as garbage.

extern "C" __global__ void sum_one_thread(float* out, const float* x, int n) {
  // YOUR CODE STARTS HERE
  // TODO: add up x[0] to x[n - 1], and store the total in *out.
  // YOUR CODE ENDS HERE
}
