// More everyday kernels that test the estimates. None is the course's, or in first.cu.

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// ---- Strided

__global__ void shrink_image(float* out, const float* x, int side, int factor) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  out[row * side + col] = x[row * factor * side * factor + col * factor];
}

__global__ void channels_last(float* out, const float* x, int pixels, int channels) {
  int pixel = thread_index();
  for (int c = 0; c < channels; ++c) out[pixel * channels + c] = x[c * pixels + pixel];
}

__global__ void add_by_columns(float* out, const float* a, const float* b, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
  out[row * n + col] = a[row * n + col] + b[row * n + col];
}

__global__ void chunk_norms(float* out, const float* x, int chunk) {
  float sum = 0.0f;
  for (int k = 0; k < chunk; ++k) {
    float v = x[thread_index() * chunk + k];
    sum += v * v;
  }
  out[thread_index()] = sqrtf(sum);
}

// ---- Gathered

__global__ void scatter(float* out, const float* x, const int* index) {
  out[index[thread_index()]] = x[thread_index()];
}

__global__ void search_sorted(int* out, const int* sorted, const int* keys, int n) {
  int key = keys[thread_index()], low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  out[thread_index()] = low;
}

__global__ void follow_links(int* out, const int* next, int hops) {
  int node = thread_index();
  for (int hop = 0; hop < hops; ++hop) node = next[node];
  out[thread_index()] = node;
}

__global__ void rotate_image(float* out, const float* x, int n, float cosine, float sine) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  float dx = col - n / 2, dy = row - n / 2;
  int u = cosine * dx - sine * dy + n / 2, v = sine * dx + cosine * dy + n / 2;
  out[row * n + col] = u >= 0 && u < n && v >= 0 && v < n ? x[v * n + u] : 0.0f;
}

// ---- Compute-bound

template <class T>
__global__ void pendulum(float* out, const float* x, int steps) {
  T angle = 0.5f * x[thread_index()], speed = 0;
  for (int step = 0; step < steps; ++step) {
    speed -= T(0.01) * sin(angle);
    angle += T(0.01) * speed;
  }
  out[thread_index()] = angle;
}

__global__ void encipher(uint2* out, const uint2* x, int rounds) {
  uint2 v = x[thread_index()];
  unsigned sum = 0;
  for (int round = 0; round < rounds; ++round) {
    sum += 0x9e3779b9u;
    v.x += ((v.y << 4) + 0xa341316cu) ^ (v.y + sum) ^ ((v.y >> 5) + 0xc8013ea4u);
    v.y += ((v.x << 4) + 0xad90777du) ^ (v.x + sum) ^ ((v.x >> 5) + 0x7e95761eu);
  }
  out[thread_index()] = v;
}

__global__ void power_modulo(unsigned* out, unsigned modulus, int steps) {
  unsigned v = thread_index() % modulus;
  for (int step = 0; step < steps; ++step) v = (v * v + 1) % modulus;
  out[thread_index()] = v;
}

__global__ void nearest_center(int* out, const float2* points, const float2* centers, int count) {
  float2 p = points[thread_index()];
  float least = INFINITY;
  int best = 0;
  for (int c = 0; c < count; ++c) {
    float dx = p.x - centers[c].x, dy = p.y - centers[c].y, distance = dx * dx + dy * dy;
    if (distance < least) least = distance, best = c;
  }
  out[thread_index()] = best;
}

__global__ void gamma_correct(float* out, const float* x, float gamma) {
  out[thread_index()] = powf(fabsf(x[thread_index()]) / 4.0f, gamma);
}

// ---- Divergent

__global__ void common_divisor(int* out, const int* a, int other) {
  int u = a[thread_index()] + 1, v = other;
  while (v) {
    int rest = u % v;
    u = v;
    v = rest;
  }
  out[thread_index()] = u;
}

__global__ void rare_work(float* out, const float* x, float least) {
  float v = x[thread_index()];
  if (v > least) {
    for (int k = 0; k < 60; ++k) v = logf(v + 2.0f);
  }
  out[thread_index()] = v;
}

__global__ void ragged_sums(float* out, const float* x, const int* lengths, int n) {
  int i = thread_index();
  float sum = 0.0f;
  for (int k = 0; k < lengths[i]; ++k) sum += x[k * n + i];
  out[i] = sum;
}

__global__ void is_prime(int* out, int first) {
  int v = first + 2 * thread_index(), divisor = 3;
  while (divisor * divisor <= v && v % divisor) divisor += 2;
  out[thread_index()] = divisor * divisor > v;
}

// ---- Low occupancy

__global__ void dot_by_warp(float* out, const float* a, const float* b, int length) {
  float sum = 0.0f;
  for (int i = threadIdx.x; i < length; i += 32) {
    sum += a[blockIdx.x * length + i] * b[blockIdx.x * length + i];
  }
  for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

__global__ void clamp_values(float* out, const float* x) {
  out[thread_index()] = fminf(fmaxf(x[thread_index()], -1.0f), 1.0f);
}

__global__ void eliminate(float* upper, float* right, const float* diagonal, int rows, int n) {
  float u = 0.0f, r = 0.0f;
  for (int i = thread_index(); i < rows * n; i += n) {
    float pivot = 10.0f + diagonal[i] - u;
    upper[i] = u = 1.0f / pivot;
    right[i] = r = (1.0f - r) / pivot;
  }
}

__global__ void commonest_digit(int* out, const int* digits, int n, int count) {
  int seen[16] = {}, best = 0;
  for (int k = 0; k < count; ++k) ++seen[digits[k * n + thread_index()]];
  for (int digit = 1; digit < 16; ++digit) best = seen[digit] > seen[best] ? digit : best;
  out[thread_index()] = best;
}

// ---- Contended

__global__ void add_by_group(float* sums, const float* x, const int* groups) {
  atomicAdd(&sums[groups[thread_index()]], x[thread_index()]);
}

__global__ void largest_key(int* largest, const int* keys) {
  atomicMax(largest, keys[thread_index()]);
}

__global__ void column_totals(float* totals, const float* x, int cols) {
  atomicAdd(&totals[thread_index() % cols], x[thread_index()]);
}

__global__ void group_in_shared(float* sums, const float* x, const int* groups, int n) {
  __shared__ float own[128];
  own[threadIdx.x] = 0.0f;
  __syncthreads();
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[groups[i]], x[i]);
  __syncthreads();
  atomicAdd(&sums[threadIdx.x], own[threadIdx.x]);
}

// ---- Tiled

template <int kRadius>
__global__ void box_blur(float* out, const float* x, int n) {
  constexpr int kSide = 16 + 2 * kRadius;
  __shared__ float tile[kSide][kSide];
  for (int i = threadIdx.y * 16 + threadIdx.x; i < kSide * kSide; i += 256) {
    int row = min(max(int(blockIdx.y) * 16 + i / kSide - kRadius, 0), n - 1);
    int col = min(max(int(blockIdx.x) * 16 + i % kSide - kRadius, 0), n - 1);
    tile[i / kSide][i % kSide] = x[row * n + col];
  }
  __syncthreads();
  float sum = 0.0f;
  for (int dy = 0; dy <= 2 * kRadius; ++dy) {
    for (int dx = 0; dx <= 2 * kRadius; ++dx) sum += tile[threadIdx.y + dy][threadIdx.x + dx];
  }
  out[(blockIdx.y * 16 + threadIdx.y) * n + blockIdx.x * 16 + threadIdx.x] = sum;
}

__global__ void matmul_in_registers(float* c, const float* a, const float* b, int n) {
  __shared__ float as[16][64], bs[16][64];
  int x = threadIdx.x % 16, y = threadIdx.x / 16, top = blockIdx.y * 64, left = blockIdx.x * 64;
  float sums[4][4] = {};
  for (int first = 0; first < n; first += 16) {
    for (int i = threadIdx.x; i < 1024; i += 256) {
      as[i % 16][i / 16] = a[(top + i / 16) * n + first + i % 16];
      bs[i / 64][i % 64] = b[(first + i / 64) * n + left + i % 64];
    }
    __syncthreads();
    for (int k = 0; k < 16; ++k) {
      for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) sums[i][j] += as[k][4 * y + i] * bs[k][4 * x + j];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) c[(top + 4 * y + i) * n + left + 4 * x + j] = sums[i][j];
  }
}

__global__ void bitonic_sort(float* out, const float* x) {
  __shared__ float values[512];
  int i = threadIdx.x;
  values[i] = x[thread_index()];
  __syncthreads();
  for (int run = 2; run <= blockDim.x; run *= 2) {
    for (int distance = run / 2; distance; distance /= 2) {
      int other = i ^ distance;
      if (other > i && (values[i] > values[other]) == !(i & run)) {
        float held = values[i];
        values[i] = values[other];
        values[other] = held;
      }
      __syncthreads();
    }
  }
  out[thread_index()] = values[i];
}

__global__ void filter(float* out, const float* x, const float* taps, int count) {
  extern __shared__ float window[];
  for (int i = threadIdx.x; i < blockDim.x + count; i += blockDim.x) {
    window[i] = x[blockIdx.x * blockDim.x + i];
  }
  __syncthreads();
  float sum = 0.0f;
  for (int k = 0; k < count; ++k) sum += taps[k] * window[threadIdx.x + k];
  out[thread_index()] = sum;
}
