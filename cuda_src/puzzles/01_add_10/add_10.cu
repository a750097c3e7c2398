// Add 10 to each of four numbers, with one thread for each.
//
// All four threads run this same function. Only threadIdx.x differs: it is 0, 1, 2 or 3.

extern "C" __global__ void add_10(float* out, const float* x) {
  // YOUR CODE STARTS HERE
  // TODO: add 10 to this thread's element of x, and store the result in out.
  // YOUR CODE ENDS HERE
}
