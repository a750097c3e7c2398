// One level of a tree: turn n numbers into (n + 1) / 2 numbers with the same total.
//
// The host launches it again and again, until one number is left. out starts as garbage.

extern "C" __global__ void sum_global_tree(float* out, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int half = (n + 1) / 2;
  // YOUR CODE STARTS HERE
  // TODO: each of the first `half` threads adds two inputs into one output.
  // YOUR CODE ENDS HERE
}
