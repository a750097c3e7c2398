// One level of a tree: turn n numbers into (n + 1) / 2 numbers with the same total.
//
// The host launches it again and again, until one number is left. out starts as garbage.

extern "C" __global__ void sum_global_tree(float* out, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int half = (n + 1) / 2;
  // YOUR CODE STARTS HERE
  if (i < half) {
    // When n is odd, the middle element has no partner.
    float partner = i + half < n ? x[i + half] : 0.0f;
    out[i] = x[i] + partner;
  }
  // YOUR CODE ENDS HERE
}
