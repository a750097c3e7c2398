// Add up n numbers with a single thread. *out starts as garbage.

extern "C" __global__ void sum_one_thread(float* out, const float* x, int n) {
  // YOUR CODE STARTS HERE
  float sum = 0.0f;
  for (int i = 0; i < n; ++i) sum += x[i];
  *out = sum;
  // YOUR CODE ENDS HERE
}
