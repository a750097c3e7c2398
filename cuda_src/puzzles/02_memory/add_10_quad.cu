// Add 10 to each of n numbers, four to a thread. n is a multiple of 4, and both arrays start on a
// multiple of 16 bytes.

// YOUR CODE STARTS HERE
// TODO: a Quad should move in one load and one store.
struct Quad {
  float a, b, c, d;
};
// YOUR CODE ENDS HERE

extern "C" __global__ void add_10_quad(float* out, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n / 4) return;
  Quad quad = reinterpret_cast<const Quad*>(x)[i];
  quad.a += 10.0f;
  quad.b += 10.0f;
  quad.c += 10.0f;
  quad.d += 10.0f;
  reinterpret_cast<Quad*>(out)[i] = quad;
}
