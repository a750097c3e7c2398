// Everyday kernels that test the estimates. None is the course's.

#include <cuda_fp16.h>

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// ---- Strided

__global__ void transpose_naive(float* out, const float* x, int n) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < n && col < n) out[col * n + row] = x[row * n + col];
}

__global__ void move_particles(float* particles, int fields, int n, float dt) {
  int i = thread_index();
  if (i >= n) return;
  float* p = particles + i * fields;
  for (int axis = 0; axis < 3; ++axis) p[axis] += dt * p[3 + axis];
}

__global__ void matvec_by_thread(float* out, const float* a, const float* v, int rows, int cols) {
  int row = thread_index();
  if (row >= rows) return;
  float sum = 0.0f;
  for (int col = 0; col < cols; ++col) sum += a[row * cols + col] * v[col];
  out[row] = sum;
}

__global__ void to_gray(unsigned char* out, const unsigned char* rgb, int n) {
  int i = thread_index();
  if (i < n) out[i] = 0.3f * rgb[3 * i] + 0.59f * rgb[3 * i + 1] + 0.11f * rgb[3 * i + 2];
}

// ---- Gathered

__global__ void gather(float* out, const float* table, const int* index, int n) {
  int i = thread_index();
  if (i < n) out[i] = table[index[i]];
}

__global__ void embed(float* out, const float* table, const int* ids, int width) {
  const float* row = table + 1ll * ids[blockIdx.x] * width;
  for (int i = threadIdx.x; i < width; i += blockDim.x) out[blockIdx.x * width + i] = row[i];
}

__global__ void sparse_ell(float* out, const float* values, const int* cols, const float* v,
                           int rows, int per_row) {
  int row = thread_index();
  if (row >= rows) return;
  float sum = 0.0f;
  for (int k = 0; k < per_row; ++k) sum += values[k * rows + row] * v[cols[k * rows + row]];
  out[row] = sum;
}

// ---- Compute-bound

__global__ void option_prices(float* out, const float* x, int n) {
  int i = thread_index();
  if (i >= n) return;
  float spot = 50.0f + 5.0f * x[i], sum = 0.0f;
  for (int month = 1; month <= 12; ++month) {
    float years = month / 12.0f, spread = 0.3f * sqrtf(years);
    float d = (logf(spot / 48.0f) + 0.065f * years) / spread;
    sum += spot * normcdff(d) - 48.0f * expf(-0.02f * years) * normcdff(d - spread);
  }
  out[i] = sum;
}

__global__ void gravity(float4* out, const float4* bodies, int n) {
  float4 me = bodies[thread_index()], pull = {};
  for (int j = 0; j < n; ++j) {
    float4 other = bodies[j];
    float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    float scale = other.w * inverse * inverse * inverse;
    pull = {pull.x + dx * scale, pull.y + dy * scale, pull.z + dz * scale};
  }
  out[thread_index()] = pull;
}

__global__ void softplus_double(float* out, const float* x, int n) {
  int i = thread_index();
  if (i < n) out[i] = log(1.0 + exp(double(x[i])));
}

__global__ void throw_darts(int* hits, int darts) {
  unsigned state = thread_index() * 2654435761u + 1;
  int inside = 0;
  for (int dart = 0; dart < darts; ++dart) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    float x = (state & 0xffff) / 65536.0f, y = (state >> 16) / 65536.0f;
    inside += x * x + y * y < 1.0f;
  }
  hits[thread_index()] = inside;
}

__global__ void gelu_half(__half* out, const __half* x, int n) {
  int i = thread_index();
  if (i >= n) return;
  float v = x[i];
  out[i] = 0.5f * v * (1.0f + tanhf(0.7978846f * (v + 0.044715f * v * v * v)));
}

// ---- Divergent

__global__ void mandelbrot(int* out, int side, int most) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  float cx = 3.0f * col / side - 2.0f, cy = 3.0f * row / side - 1.5f, x = 0.0f, y = 0.0f;
  int steps = 0;
  for (; steps < most && x * x + y * y < 4.0f; ++steps) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
  }
  out[row * side + col] = steps;
}

__global__ void four_ways(float* out, const float* x, int together) {
  int i = thread_index();
  float v = x[i];
  switch (i / together % 4) {
    case 0:
      for (int k = 0; k < 40; ++k) v = __sinf(v) + 0.5f;
      break;
    case 1:
      for (int k = 0; k < 100; ++k) v = v * 0.9f + 0.1f;
      break;
    case 2:
      for (int k = 0; k < 20; ++k) v = sqrtf(v * v + 1.0f);
      break;
    default:
      for (int k = 0; k < 20; ++k) v = expf(-v * v);
  }
  out[i] = v;
}

__global__ void collatz(int* out) {
  unsigned long long v = thread_index() + 1;
  int steps = 0;
  for (; v != 1; ++steps) v = v % 2 ? 3 * v + 1 : v / 2;
  out[thread_index()] = steps;
}

// ---- Low occupancy

__global__ void saxpy(float* y, const float* x, float a, int n) {
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) y[i] += a * x[i];
}

__global__ void smooth_columns(float* out, const float* x, int rows, int cols) {
  int col = thread_index();
  float level = 0.0f;
  for (int row = 0; row < rows; ++row) {
    level = 0.9f * level + 0.1f * x[row * cols + col];
    out[row * cols + col] = level;
  }
}

__global__ void many_moments(float* out, const float* x, int n) {
  float moments[96] = {};
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) {
    float v = 0.25f * x[i], power = 1.0f;
#pragma unroll
    for (int k = 0; k < 96; ++k) moments[k] += power *= v;
  }
#pragma unroll
  for (int k = 0; k < 96; ++k) out[k * gridDim.x * blockDim.x + thread_index()] = moments[k];
}

__global__ void running_median(float* out, const float* x, int count) {
  float sorted[32];
  for (int k = 0; k < count; ++k) {
    float v = x[thread_index() + k];
    int place = k;
    for (; place > 0 && sorted[place - 1] > v; --place) sorted[place] = sorted[place - 1];
    sorted[place] = v;
  }
  out[thread_index()] = sorted[count / 2];
}

// ---- Contended

__global__ void histogram_global(int* bins, const int* keys, int n) {
  int i = thread_index();
  if (i < n) atomicAdd(&bins[keys[i]], 1);
}

__global__ void histogram_shared(int* bins, const int* keys, int n) {
  __shared__ int own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[keys[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

__global__ void keep_above(float* out, unsigned* count, const float* x, float least, int n) {
  int i = thread_index();
  if (i < n && x[i] > least) out[atomicAdd(count, 1) % n] = x[i];
}

// ---- Tiled

template <int kPad>
__global__ void transpose_tiled(float* out, const float* x, int n) {
  __shared__ float tile[32][32 + kPad];
  int left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += 8) {
    tile[y][threadIdx.x] = x[(top + y) * n + left + threadIdx.x];
  }
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) {
    out[(left + y) * n + top + threadIdx.x] = tile[threadIdx.x][y];
  }
}

__global__ void matmul_naive(float* c, const float* a, const float* b, int n) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}

template <int kTile>
__global__ void matmul_tiled(float* c, const float* a, const float* b, int n) {
  __shared__ float as[kTile][kTile], bs[kTile][kTile];
  int x = threadIdx.x, y = threadIdx.y, col = blockIdx.x * kTile + x, row = blockIdx.y * kTile + y;
  float sum = 0.0f;
  for (int first = 0; first < n; first += kTile) {
    as[y][x] = a[row * n + first + x];
    bs[y][x] = b[(first + y) * n + col];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += as[y][k] * bs[k][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

__global__ void heat_step(float* out, const float* x, int n) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < 1 || col < 1 || row >= n - 1 || col >= n - 1) return;
  int i = row * n + col;
  out[i] = 0.6f * x[i] + 0.1f * (x[i - 1] + x[i + 1] + x[i - n] + x[i + n]);
}

__global__ void scan_blocks(float* out, const float* x) {
  __shared__ float values[1024];
  values[threadIdx.x] = x[thread_index()];
  for (int distance = 1; distance < blockDim.x; distance *= 2) {
    __syncthreads();
    float before = threadIdx.x >= distance ? values[threadIdx.x - distance] : 0.0f;
    __syncthreads();
    values[threadIdx.x] += before;
  }
  out[thread_index()] = values[threadIdx.x];
}
