// Small benchmarks. Each leans on one part of the card.

#include <cooperative_groups.h>

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ unsigned scramble(unsigned bits) {
  bits *= 0x9e3779b1u;
  bits ^= bits >> 15;
  return bits * 0x85ebca6bu;
}

__device__ unsigned pick(unsigned seed, unsigned count) { return __umulhi(scramble(seed), count); }

// The compiler must keep the value, and next to nothing is stored.
template <class T>
__device__ void keep(float* out, T value) {
  if (value == T(123456789)) *out = 1.0f;
}

__device__ float total(float value) { return value; }
__device__ float total(float2 value) { return value.x + value.y; }
__device__ float total(float4 value) { return value.x + value.y + value.z + value.w; }

__global__ void nothing() {}

// ---- DRAM

template <class T>
__global__ void read(float* out, const T* x, int stride) {
  keep(out, total(x[1ll * thread_index() * stride]));
}

template <class T>
__global__ void write(T* out, int stride) {
  out[1ll * thread_index() * stride] = T{1.0f};
}

template <class T>
__global__ void copy(T* out, const T* x) {
  out[thread_index()] = x[thread_index()];
}

template <class T>
__global__ void copy_in_a_loop(T* out, const T* x, int n) {
#pragma unroll 1
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) out[i] = x[i];
}

template <class T>
__global__ void read_in_a_loop(float* out, const T* x, int n) {
  float sum = 0.0f;
#pragma unroll 1
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) sum += total(x[i]);
  keep(out, sum);
}

template <int kSteps>
__global__ void copy_and_compute(float4* out, const float4* x) {
  float4 v = x[thread_index()];
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    v = {v.x * 0.5f + 1.0f, v.y * 0.5f + 1.0f, v.z * 0.5f + 1.0f, v.w * 0.5f + 1.0f};
  }
  out[thread_index()] = v;
}

// ---- Waiting and working by turns.

template <int kSteps>
__device__ float work_on(float v) {
  float a = v, b = v + 1.0f;
#pragma unroll
  for (int step = 0; step < kSteps / 2; ++step) a = a * v + 1.0f, b = b * v + 1.0f;
  return a + b;
}

template <int kSteps>
__global__ void wait_and_work(float* out, const float* x, int n) {
  float sum = 0.0f;
#pragma unroll 1
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) sum += work_on<kSteps>(x[i]);
  keep(out, sum);
}

template <int kSteps>
__global__ void phases(float* out, const float* x) {
  __shared__ float values[2][1024];
  float v = x[thread_index()];
  for (int phase = 0; phase < 2; ++phase) {
    values[phase][threadIdx.x] = v;
    __syncthreads();
    v = work_on<kSteps>(values[phase][blockDim.x - 1 - threadIdx.x]);
  }
  keep(out, v);
}

// ---- Caches. `lanes` neighbours go to one random place together.

template <class T>
__global__ void read_anywhere(float* out, const T* x, int n, int lanes, int trips) {
  int team = thread_index() / lanes, lane = thread_index() % lanes, places = n / lanes;
  float sum = 0.0f;
#pragma unroll 4
  for (int trip = 0; trip < trips; ++trip) {
    sum += total(x[pick(team * trips + trip, places) * lanes + lane]);
  }
  keep(out, sum);
}

template <class T>
__global__ void write_anywhere(T* out, int n, int lanes, int trips) {
  int team = thread_index() / lanes, lane = thread_index() % lanes, places = n / lanes;
#pragma unroll 4
  for (int trip = 0; trip < trips; ++trip) {
    out[pick(team * trips + trip, places) * lanes + lane] = T{1.0f};
  }
}

template <class T>
__global__ void read_from_l1(float* out, const T* x, int stride, int step, int trips) {
  const T* mine = x + threadIdx.x % 32 * stride;
  float sum = 0.0f;
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) {
    const T* here = mine + trip * step;  // 0, but the compiler cannot know
#pragma unroll
    for (int k = 0; k < 8; ++k) sum += total(here[k * 64]);
  }
  keep(out, sum);
}

__global__ void read_twice(float* out, const float4* x, int length) {
  x += 1ll * blockIdx.x * length;
  float sum = 0.0f;
  for (int i = threadIdx.x; i < length; i += blockDim.x) sum += total(x[i]);
  __syncthreads();
  for (int i = threadIdx.x; i < length; i += blockDim.x) sum *= total(x[i]);
  keep(out, sum);
}

// ---- Latencies: one warp, in which each step needs the last.

__global__ void chase(float* out, const int* zeros, int n, int step, int trips) {
  int i = threadIdx.x;
#pragma unroll 4
  for (int trip = 0; trip < trips; ++trip) i = (i + step + zeros[i]) & (n - 1);
  keep(out, i);
}

__global__ void chase_shared(float* out, int trips) {
  __shared__ int next[32];
  next[threadIdx.x] = (threadIdx.x + 1) % 32;
  __syncwarp();
  int i = threadIdx.x;
#pragma unroll 8
  for (int trip = 0; trip < trips; ++trip) i = next[i];
  out[i] = 1.0f;
}

__global__ void chase_atomic(float* out, int* zeros, int trips) {
  int i = thread_index();
  for (int trip = 0; trip < trips; ++trip) i += atomicAdd(zeros + i, 0);
  keep(out, i);
}

__global__ void barriers(float* out, int trips) {
#pragma unroll 8
  for (int trip = 0; trip < trips; ++trip) __syncthreads();
  keep(out, trips);
}

__global__ void grid_barriers(int trips) {
  for (int trip = 0; trip < trips; ++trip) cooperative_groups::this_grid().sync();
}

__global__ void branches(float* out, float value, int trips) {
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) value = value * 0.5f + 1.0f;
  keep(out, value);
}

__global__ void fences(float* out, int trips) {
  for (int trip = 0; trip < trips; ++trip) {
    out[thread_index()] = trip;
    __threadfence();
  }
}

// ---- Pipes: kChains independent chains of one operation in each thread.

struct Fma {
  using Type = float;
  __device__ static float step(float v, float c) { return v * c + 1.0f; }
};
struct DoubleFma {
  using Type = double;
  __device__ static double step(double v, double c) { return v * c + 1.0; }
};
struct Special {
  using Type = float;
  __device__ static float step(float v, float) { return rsqrtf(v); }
};
struct Logic {
  using Type = unsigned;
  __device__ static unsigned step(unsigned v, unsigned c) { return __funnelshift_l(v, c, 7) ^ v; }
};
struct Multiply {
  using Type = unsigned;
  __device__ static unsigned step(unsigned v, unsigned c) { return v * v + c; }
};
struct WideMultiply {
  using Type = unsigned;
  __device__ static unsigned step(unsigned v, unsigned c) { return __umulhi(v, c); }
};
struct Convert {
  using Type = int;
  __device__ static int step(int v, int) { return __float2int_rn(__int_as_float(v)); }
};
struct Widen {
  using Type = float;
  __device__ static float step(float v, float c) { return v * 0.999 + c; }
};
struct Divide {
  using Type = float;
  __device__ static float step(float v, float c) { return (c + 2.0f) / v; }
};
struct Shuffle {
  using Type = float;
  __device__ static float step(float v, float) { return __shfl_xor_sync(~0u, v, 1); }
};

template <class Op, int kChains>
__global__ void pipe(float* out, int c, int trips) {
  using T = typename Op::Type;
  T values[kChains], sum = 0;
  for (int chain = 0; chain < kChains; ++chain) values[chain] = threadIdx.x + chain + 1;
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) {
#pragma unroll
    for (int k = 0; k < 64; ++k) values[k % kChains] = Op::step(values[k % kChains], T(c));
  }
  for (int chain = 0; chain < kChains; ++chain) sum += values[chain];
  keep(out, sum);
}

// ---- Shared, local and constant memory. `lanes` neighbours read one place.

template <class T>
__global__ void read_shared(float* out, int stride, int lanes, int trips) {
  __shared__ T table[2048];
  for (int i = threadIdx.x; i < 2048; i += blockDim.x) table[i] = T{1.0f};
  __syncthreads();
  const T* mine = table + threadIdx.x % 32 / lanes * stride;
  float sum = 0.0f;
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) {
    const T* here = mine + trip % 16 * 32;
#pragma unroll
    for (int k = 0; k < 8; ++k) sum += total(here[k * 64]);
  }
  keep(out, sum);
}

template <int kLength>
__global__ void local_array(float* out, int spread, int trips) {
  float table[kLength];
  for (int i = 0; i < kLength; ++i) table[i] = i;
#pragma unroll 4
  for (int trip = 0; trip < trips; ++trip) {
    table[pick(trip + spread * thread_index(), kLength)] += 1.0f;
  }
  keep(out, table[trips % kLength]);
}

__constant__ float constants[256] = {1.0f};

__global__ void read_constant(float* out, int places, int trips) {
  int mine = threadIdx.x % places;
  float sum = 0.0f;
#pragma unroll 8
  for (int trip = 0; trip < trips; ++trip) sum += constants[(mine + trip) & 255];
  keep(out, sum);
}

// ---- Atomics. Bins are `spacing` elements apart, and one lane in `every` takes part.

template <class T>
__global__ void add_anywhere(T* bins, int count, int spacing, int every) {
  if (threadIdx.x % every == 0) atomicAdd(bins + pick(thread_index(), count) * spacing, T(3));
}

template <class T>
__global__ void add_in_order(T* bins, int count) {
  atomicAdd(bins + (thread_index() & (count - 1)), T(3));
}

__global__ void add_to_one(int* sum) { atomicAdd(sum, threadIdx.x); }

template <class T, bool kOnes>
__global__ void add_shared(float* out, int count, int trips) {
  __shared__ T bins[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) bins[i] = 0;
  __syncthreads();
  for (int trip = 0; trip < trips; ++trip) {
    atomicAdd(bins + pick(thread_index() * trips + trip, count), kOnes ? T(1) : T(trips));
  }
  __syncthreads();
  keep(out, bins[threadIdx.x]);
}
