// The kernels behind stopwatch.py.

// Keeps the GPU busy while the host queues the calls to be timed.
extern "C" __global__ void hold(long long nanoseconds) {
  long long start, now;
  asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
}

// Reads zeros until the L2 holds nothing else. Reading leaves it nothing to write back later.
extern "C" __global__ void evict(uint4* zeros, long long count) {
  long long i = 1ll * blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count && zeros[i].x != 0) zeros[i].y = 1;
}

// Noise between -4 and 4. A GPU can be faster on zeros than on real data.
extern "C" __global__ void fill(float* out, long long count) {
  long long i = 1ll * blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long bits = (i + 1) * 0x9e3779b97f4a7c15ull;
  bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9ull;
  if (i < count) out[i] = (bits >> 40) * 0x1p-21f - 4.0f;
}
