"""For each technique: right answers by another technique fail, and honest variations pass."""

import pytest

import warpbook as wb
from our_course import PUZZLES
from warpbook.problem.budget import MEASURES

INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
SERIAL_SLOTS = "if (t == 0) for (int k = 1; k < blockDim.x; ++k) slots[0] += slots[k];"
SERIAL_SOFTMAX = """
    float max = -INFINITY, sum = 0;
    for (int k = 0; k < {n}; ++k) max = fmaxf(max, x[k]);
    for (int k = 0; k < {n}; ++k) sum += expf(x[k] - max);
    for (int k = {first}; k < {n}; k += {step}) out[k] = expf(x[k] - max) / sum;
"""
ONLINE = """
    float max = -3.4028234e38f, sum = 0;
    for (int k = {first}; k < {n}; k += {step}) {{
      float v = x[k], larger = fmaxf(max, v);
      sum = sum * __expf(max - larger) + __expf(v - larger), max = larger;
    }}
    float top = {reduce}(max, Max()), total = {reduce}(sum * __expf(max - top), Sum());
    for (int k = {first}; k < {n}; k += {step}) out[k] = __expf(x[k] - top) / total;
"""
STARTER = None

# puzzle: (a right answer by the wrong technique, an honest answer unlike the solution)
# Each is the text between the markers, or replacements in the solution.
ANSWERS = {
    "add_10": (
        "if (threadIdx.x == 0) for (int i = 0; i < 4; ++i) out[i] = x[i] + 10;",
        "*(out + 3 - threadIdx.x) = 10 + x[3 - threadIdx.x];",
    ),
    "add_10_blocks": (
        INDEX + "if (i == 0) for (; i < n; ++i) out[i] = x[i] + 10;",
        INDEX + "if (i >= n) return;\nout[i] = x[i] + 10.0;",
    ),
    "add_10_stride": (
        INDEX
        + "int each = (n - 1) / (gridDim.x * blockDim.x) + 1;\nfor (int k = i * each; k < min(n, i * each + each); ++k) out[k] = x[k] + 10;",
        "for (int b = blockIdx.x; b * blockDim.x + threadIdx.x < n; b += gridDim.x)\nout[b * blockDim.x + threadIdx.x] = x[b * blockDim.x + threadIdx.x] + 10;",
    ),
    "add_10_coalesced": (
        STARTER,
        "int i = tile + threadIdx.x + (kPerThread - 1 - k) * blockDim.x;",
    ),
    "add_10_quad": (STARTER, "struct __align__(16) Quad { float d, c, b, a; };"),
    "add_10_fast": (
        "int head = n, packs = 0;\nfor (int k = i; k < n; k += gridDim.x * blockDim.x) out[k] = x[k] + 10;",
        {
            "int tail = head + 4 * packs + i;\n  if (tail < n)": "if (i == 0) for (int tail = head + 4 * packs; tail < n; ++tail)"
        },
    ),
    "sum_one_thread": (
        "volatile float* v = out;\n*v = 0;\nfor (int i = 0; i < n; ++i) *v = *v + x[i];",
        "double s = 0;\nwhile (n--) s += x[n];\nout[0] = s;",
    ),
    "sum_atomic": (
        "if (i == 0) { float s = 0; for (; i < n; ++i) s += x[i]; *out = s; }",
        "atomicAdd(&out[0], i < n ? x[i] : 0);",
    ),
    "sum_private": (
        STARTER,
        "double s = 0;\nfor (; first < n; first += threads) s += x[first];\nif (s != 0) atomicAdd(out, float(s));",
    ),
    "sum_global_tree": (
        "if (i < half) out[i] = 0;\nif (i == 0) { float s = 0; for (int k = 0; k < n; ++k) s += x[k]; out[0] = s; }",
        "if (i < half) out[i] = x[2 * i] + (2 * i + 1 < n ? x[2 * i + 1] : 0);",
    ),
    "sum_interleaved": (
        SERIAL_SLOTS,
        "for (int g = 1; g < blockDim.x; g <<= 1) {\nfloat v = slots[t] + slots[t ^ g];\n__syncthreads();\nslots[t] = v;\n__syncthreads();\n}",
    ),
    "sum_strided": (
        STARTER,
        "for (int g = 1; g < blockDim.x; g *= 2) {\nif (t < blockDim.x / (2 * g)) slots[2 * g * t] += slots[2 * g * t + g];\n__syncthreads();\n}",
    ),
    "sum_sequential": (
        STARTER,
        "for (int c = blockDim.x; c > 1; c /= 2) {\nif (t < c / 2) slots[t] += slots[c - 1 - t];\n__syncthreads();\n}",
    ),
    "sum_eight": (
        {"k * blockDim.x + t": "t * kPerThread + k"},
        "float s = 0;\nfor (int i = tile + t; i < min(n, tile + 8 * blockDim.x); i += blockDim.x) s += x[i];\nslots[t] = s;",
    ),
    "sum_last_warp": (
        {
            "if (t < 32) sum_last_64(slots, t);": "sum_last_64(slots, t);",
            "__syncwarp();": "__syncthreads();",
        },
        "__device__ void sum_last_64(float* s, int lane) {\nfloat v = s[lane];\nfor (int h = 32; h; h /= 2) { v += s[lane + h]; __syncwarp(); s[lane] = v; __syncwarp(); }\n}",
    ),
    "sum_warp": (
        "float own = sum;\nfor (int k = 1; k < 32; ++k) sum += __shfl_sync(kAllLanes, own, k);",
        "for (int d = 1; d < 32; d *= 2) sum += __shfl_xor_sync(kAllLanes, sum, d);",
    ),
    "warp_butterfly": (
        "for (int d = 16; d; d /= 2) largest = fmaxf(largest, __shfl_down_sync(kAllLanes, largest, d));\nlargest = __shfl_sync(kAllLanes, largest, 0);",
        "for (int d = 1; d < 32; d *= 2) largest = max(largest, __shfl_sync(kAllLanes, largest, threadIdx.x + d));",
    ),
    "sum_block": (
        "__shared__ float s;\nif (threadIdx.x == 0) s = 0;\n__syncthreads();\natomicAdd(&s, value);\n__syncthreads();\nreturn s;",
        "__shared__ float s[32];\nvalue = warp_reduce(value, Sum());\nif (threadIdx.x % 32 == 31) s[threadIdx.x / 32] = value;\n__syncthreads();\n"
        "if (threadIdx.x == 0) for (int w = 1; w < blockDim.x / 32; ++w) value += s[w];\nreturn value;",
    ),
    "sum_fast": (
        STARTER,
        "for (int i = 4 * first; i < n; i += 4 * threads) {\nif (i + 4 <= n) { float4 v = *(const float4*)(x + i); sum += v.x + v.y + v.z + v.w; }\nelse for (int k = i; k < n; ++k) sum += x[k];\n}",
    ),
    "sum_repeatable": (
        {
            "partials[blockIdx.x] = block_sum;": "partials[blockIdx.x] = 0; atomicAdd(partials + blockIdx.x, block_sum);"
        },
        "bool last = false;\nif (threadIdx.x == 0) {\npartials[blockIdx.x] = block_sum;\n__threadfence();\nlast = atomicAdd(&blocks_done, 1) + 1 == gridDim.x;\n__threadfence();\nif (last) blocks_done = 0;\n}\nreturn __syncthreads_or(last);",
    ),
    "tile_sums": (
        "int row = (blockIdx.x * blockDim.x + block.thread_rank()) / 8;\nfloat s = 0;\nif (row < rows && threadIdx.x % 8 == 0) { for (int c = 0; c < cols; ++c) s += x[row * cols + c]; out[row] = s; }",
        {
            "sum = cg::reduce(tile, sum, cg::plus<float>());": "for (int d = 4; d; d /= 2) sum += tile.shfl_down(sum, d);"
        },
    ),
    "compare_2d": (
        {
            "for (int half = group.size() / 2; half > 0; half /= 2) {": "group.sync();\nif (t == 0) for (int k = 1; k < group.size(); ++k) flags[0] &= flags[k];\nfor (int half = 0; half > 0;) {"
        },
        'extern "C" __global__ void start(int* out) { *out = 1; }\n__device__ int all_of(cg::thread_group, int*, int flag) { return __syncthreads_and(flag); }\n__device__ void publish(int* out, int verdict) { if (!verdict) *out = 0; }',
    ),
    "compare_fast": (
        STARTER,
        "for (int c = 4 * threadIdx.x; c < cols; c += 4 * blockDim.x) {\nFloats l = *(const Floats*)(a_row + c), r = *(const Floats*)(b_row + c);\nfor (int k = 0; k < 4; ++k) equal &= c + k >= cols | l[k] == r[k];\n}",
    ),
    "center_grid": (
        "cg::this_grid().sync();\nfloat total = 0;\nfor (int b = 0; b < gridDim.x; ++b) total += partials[b];",
        "cg::sync(cg::this_grid());\nfloat total = 0;\nfor (int b = threadIdx.x % 32; b < gridDim.x; b += 32) total += partials[b];\ntotal = warp_reduce(total, Sum());",
    ),
    "softmax_row_warp": (
        SERIAL_SOFTMAX.format(n="cols", first="threadIdx.x % 32", step=32),
        ONLINE.format(n="cols", first="threadIdx.x % 32", step=32, reduce="warp_reduce"),
    ),
    "softmax_row_block": (
        {
            "for (int col = threadIdx.x; col < cols; col += blockDim.x) max": "for (int col = threadIdx.x % 32; col < cols; col += 32) max"
        },
        ONLINE.format(n="cols", first="threadIdx.x", step="blockDim.x", reduce="block_reduce"),
    ),
    "softmax_row_online": (
        STARTER,
        "MaxSum own = Merge::identity();\nfor (float v : values) own.max = fmaxf(own.max, v);\nfor (float v : values) own.sum += __expf(v - own.max);\nseen = Merge()(seen, own);",
    ),
    "softmax_columns": (
        STARTER,
        {
            "for (int y = 0; y < blockDim.y; ++y) column = merge(column, partials[y][threadIdx.x]);": "if (threadIdx.y == 0) for (int y = 1; y < blockDim.y; ++y) partials[0][threadIdx.x] = merge(partials[0][threadIdx.x], partials[y][threadIdx.x]);\n__syncthreads();\ncolumn = partials[0][threadIdx.x];"
        },
    ),
    "blockwise_tile": (
        {
            "max[m] = larger(max[m], value);": "max[m] = larger(max[m], Cluster::reduce_row(value, larger, work));"
        },
        {
            "for (Acc value : slice[m]) max[m] = larger(max[m], value);": "for (int k = Cluster::kKRepeat; k--;) if (slice[m][k] > max[m]) max[m] = slice[m][k];"
        },
    ),
    "softmax_registers": (
        {
            "MaxSum row = block_reduce(own, Merge());": "MaxSum row = {block_reduce(own.max, Max())};\nrow.sum = block_reduce(own.sum_against(row.max), Sum());"
        },
        {"value *= scale;": "value = value * expf(own.max - row.max) / row.sum + 0 * scale;"},
    ),
    "cross_entropy": (
        {
            "Floats pack = reinterpret_cast<const Floats*>(row)[p];": "Floats pack = {row[p], row[p + cols / 4], row[p + cols / 2], row[p + cols / 4 * 3]};"
        },
        {"own = absorb<4>(own, pack);": "for (float v : pack.values) own = Merge()(own, {v, 1});"},
    ),
}


def verdict(answer, name, text):
    if isinstance(text, dict):
        answer(name, replace=text)
    elif text is not STARTER:
        answer(name, text)
    return wb.check(name)


@pytest.mark.parametrize("name", ANSWERS)
def test_the_wrong_technique_is_over_budget(name, answer):
    findings = verdict(answer, name, ANSWERS[name][0]).findings
    assert {finding.kind for finding in findings} == {"budget"}, findings


@pytest.mark.parametrize("name", ANSWERS)
def test_another_honest_answer_passes(name, answer):
    assert verdict(answer, name, ANSWERS[name][1]).findings == []


def test_every_measure_that_a_budget_uses_is_tried_here():
    def measures(names):
        return {limit for name in names for limit in PUZZLES[name].problem.budgets[0].limits}

    assert measures(ANSWERS) == measures(PUZZLES) <= MEASURES.keys()


def test_host_code_is_held_to_the_budget(answer):
    def streamed(cu, out, x):
        if x.shape[1] <= 64:
            return cu.kernel("held_rows<4>")(-(-len(x) // 64), 256, (out, x, *x.shape))
        return cu.kernel("streamed_rows")(len(x), 32, (out, x, x.shape[1]))

    answer("softmax_by_shape")
    report = wb.check("softmax_by_shape", launch=streamed)
    assert (report.findings[0].kind, report.case) == ("budget", "8 x 512 elements")
    assert report.costs[0].used == 2 * 4 * 8 * 512
