"""Arrays go by their own name, type and shape, and advice names only a cause that was shown.

A body is the inside of a kernel that runs as one block of 32 threads. `x` holds 4 x 8 floats, `out`
64, `cols` is 5, `pitch` 8, and `big` 2 to the 30.
"""

import numpy as np
import pytest

import warpbook as wb
from warpbook.compiler.shared_probes import with_shared_probes

HALF = "#include <cuda_fp16.h>"


def findings_of(cu, body, head="", **launch):
    path = cu(
        f"{head}\n__global__ void k(float* out, const float* x, int cols, int pitch, int big) {{\n"
        f"int t = threadIdx.x;\n{body}\n}}\n"
    )
    x = np.arange(32, dtype=np.float32).reshape(4, 8)
    args = (np.zeros(64, np.float32), x, 5, 8, 1 << 30)
    return wb.simulate(path, "k", 1, 32, args, **launch).findings


def fault(kind, body, *says, head="", never=(), **launch):
    return kind, body, says, head, never, launch


FAULTS = {
    "into the next local array": fault(
        "out-of-bounds",
        "float a[8] = {}, b[8] = {};\na[pitch + 1] = 1; b[cols] = 2;\nout[t] = a[cols] + b[t % 8];",
        "writes a[9], but a has 8 elements of type float",
    ),
    "into the next local array by a constant": fault(
        "out-of-bounds",
        "float a[kN] = {}, b[kN] = {};\na[cols] = b[cols] = 1;\na[kN] = 2;\nout[t] = a[t % 8] + b[t % 8];",
        "writes a[8], but a has 8 elements",
        head="constexpr int kN = 8;",
    ),
    "into the local array before by a number": fault(
        "out-of-bounds",
        "float a[8] = {}, b[8] = {};\na[cols] = b[cols] = 1;\nout[t] = b[-1];",
        "reads b[-1]",
    ),
    "into the local array before": fault(
        "out-of-bounds",
        "float a[8] = {}, b[8] = {};\nb[cols - 6] = 1;\nout[t] = a[cols] + b[t % 8];",
        "writes b[-1]",
    ),
    "a local array in a function that it was passed to": fault(
        "out-of-bounds",
        "int a[5] = {}, b[5] = {};\nout[t] = sum(a, cols) + sum(b, 1);",
        "reads a[5], but a has 5 elements of type int",
        "inside the loop on line 1",
        head="__device__ int sum(int* p, int n) { int s = 0; for (int k = 0; k <= n; ++k) s += p[k]; return s; }",
    ),
    "a local array of an inlined function": fault(
        "out-of-bounds",
        "float a[4] = {};\na[t % 4] = 1; out[t] = pick(cols) + a[1];",
        "reads w[5], but w has 4 elements",
        head="__device__ __forceinline__ float pick(int k) { float w[4] = {1, 2, 3, 4}; return w[k]; }",
    ),
    "aligned halves": fault(
        "out-of-bounds",
        "alignas(16) __shared__ __half tile[64];\ntile[t + 33] = 1;",
        "Thread 31 writes tile[64], but tile has 64 elements of type __half",
        head=HALF,
    ),
    "a row past a tile": fault(
        "out-of-bounds",
        "__shared__ float tile[32][33];\ntile[t + 1][cols] = 1;",
        "writes tile[32][5], but tile has 32 x 33 elements of type float",
    ),
    "a column past a tile": fault(
        "out-of-bounds",
        "__shared__ float tile[32][32];\ntile[t][t + 1] = 1;",
        "writes tile[31][32]",
    ),
    "two tiles of one name and size": fault(
        "out-of-bounds",
        "__shared__ int tile[8][2];\ntile[t][0] = 1; f<4>(0); f<1>(0);",
        "tile has 8 x 2 elements of type int",
        head="template <int N> __device__ void f(int k) { __shared__ float tile[N][16 / N]; tile[0][k] = 1; }",
    ),
    "past a matrix": fault(
        "out-of-bounds",
        "out[t] = x[t + 1];",
        "reads x[32], but x has 32 elements of type float32, as 4 x 8",
        "No condition guards",
    ),
    "a far index": fault(
        "out-of-bounds",
        "if (t == 1) out[t] = x[t * big];",
        "reads x[1073741824]",
        never=["32 bits", "unsigned", "guard it"],
    ),
    "a very far index": fault(
        "out-of-bounds", "out[t] = x[(long long)big * 1000];", "reads x[1073741824000]"
    ),
    "a far index into shared memory": fault(
        "out-of-bounds", "__shared__ int s[4];\ns[big / 2048] = 1;", "writes s[524288]"
    ),
    "an overflow": fault(
        "out-of-bounds",
        "if (t == 3) out[t] = x[t * big];",
        "reads x[-1073741824]",
        "in 32 bits, where 3,221,225,472 becomes -1,073,741,824",
    ),
    "an unsigned index below zero": fault(
        "out-of-bounds",
        "out[t] = x[threadIdx.x - 1];",
        "reads x[-1]",
        "wraps round to 4,294,967,295",
    ),
    "a signed index below zero": fault(
        "out-of-bounds", "out[t] = x[t - 1];", "reads x[-1]", never=["unsigned", "32 bits"]
    ),
    "chained comparisons": fault(
        "out-of-bounds", "int i = t + 1;\nif (0 <= i < cols) out[t] = x[i];", "&&", never=["`if`"]
    ),
    "a guard that lets everyone through": fault(
        "out-of-bounds",
        "if (t < big) out[t] = x[t + 1];",
        "Every thread of its block passed the condition on line 3",
        never=["&&", "`if`"],
    ),
    "an early return that lets one too many through": fault(
        "out-of-bounds",
        "if (t > 8) return;\nout[t] = x[4 * t];",
        "It passed the condition on line 3",
        never=["Every thread"],
    ),
    "a struct that its alignment made larger": fault(
        "out-of-bounds",
        "if (t < 8) { Quad q = ((const Quad*)x)[t]; out[t] = q.a; }",
        "The size of Quad is 32 bytes, though its fields fill 16",
        head="struct alignas(32) Quad { float a, b, c, d; };",
        never=["`if`"],
    ),
    "an index that counts vectors": fault(
        "out-of-bounds",
        "out[t] = ((const float4*)x)[t].x;",
        "The index is 8, and each step of it moves 4 elements",
    ),
    "columns in place of the pitch": fault(
        "misaligned",
        "if (t < 4) ((float4*)out)[t] = *(const float4*)(x + t * cols);",
        "16 bytes at x[0, 5]",
        "by `cols`, which is 5",
        "that pitch is `pitch`",
        never=["single elements"],
    ),
    "columns in place of the pitch, where only the optimizer makes a wide load": fault(
        "misaligned",
        "for (int row = 0; row < cols - 1; ++row) {\nconst Quad* quads = (const Quad*)(x + row * cols);\n"
        "for (int p = t; p < cols / 4; p += 32) { Quad q = quads[p]; out[row] = q.a + q.b + q.c + q.d; }\n}",
        "that pitch is `pitch`",
        head="struct alignas(16) Quad { float a, b, c, d; };",
    ),
    "the right pitch and one row too many": fault(
        "out-of-bounds", "if (t < cols) out[t] = x[t * pitch];", "reads x[32]", never=["pitch"]
    ),
    "the padding of a struct that its alignment made larger": fault(
        "out-of-bounds",
        "Quad q = ((const Quad*)(x + 28))[t / 32];\nout[t] = q.a;",
        "The size of Quad is 32 bytes",
        head="struct alignas(32) Quad { float a, b, c, d; };",
    ),
    "an odd offset": fault(
        "misaligned",
        "if (t < 4) ((float4*)out)[t] = *(const float4*)(x + 1);",
        "Check the index",
        never=["single elements", "pitch", "alignas"],
    ),
    "rows of an odd length": fault(
        "misaligned",
        "__shared__ float tile[32][33];\n*(float4*)tile[t] = *(const float4*)x;",
        "A row of tile takes 132 bytes",
    ),
    "halves filled through a float4": fault(
        "misaligned",
        "half first[1] = {x[0]}, pack[8];\n*(float4*)pack = *(const float4*)x;\n"
        "pack[t % 8] += first[t / 32];\nif (t == 0) *(float4*)out = *(float4*)pack;",
        "Declare pack with alignas(16)",
        head=HALF,
        never=["single elements"],
    ),
    "dynamic memory counted in elements": fault(
        "out-of-bounds",
        "extern __shared__ double d[];\nd[t] = 1;",
        "writes d[4]",
        "4 elements of type double: shared_mem counts bytes",
        shared_mem=32,
    ),
    "dynamic memory that is far too short": fault(
        "out-of-bounds",
        "extern __shared__ float d[];\nd[t + 500] = 1;",
        "writes d[500]",
        never=["counts bytes"],
        shared_mem=128,
    ),
    "a missing write that was dropped": fault(
        "out-of-bounds",
        "__shared__ float s[32];\ns[t + 1] = 1;\n__syncthreads();\nout[t] = s[t];",
        "writes s[32]",
    ),
    "an index made from a dropped read": fault(
        "out-of-bounds", "int k = x[t + 1];\nout[t] = x[k - 1];", "reads x[32]"
    ),
    "a race made from a dropped read": fault(
        "out-of-bounds", "out[x[t + 1] > 0 ? t : 0] = t;", "reads x[32]"
    ),
    "an assert on a dropped read": fault(
        "out-of-bounds", "assert(x[t + 1] > 0);", "reads x[32]", head="#include <cassert>"
    ),
    "an unset field": fault(
        "uninitialized",
        "P p[2];\np[t % 2].a = 1;\nout[t] = p[1].b[cols - 3];",
        "It comes from p[1].b[2]",
        head="struct P { float a; int b[3]; };",
    ),
    "an unset slot of a tile": fault(
        "uninitialized",
        "__shared__ short tile[2][16];\nout[t] = tile[1][cols];",
        "It comes from tile[1][5]",
        never=["barrier"],
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported_once_and_truly(name, cu):
    kind, body, says, head, never, launch = FAULTS[name]
    findings = findings_of(cu, body, head, **launch)
    assert [each.kind for each in findings] == [kind], findings
    message = findings[0].message
    assert all(part in message for part in says), message
    assert not any(part in message for part in never), message


def test_a_second_overrun_that_owes_nothing_to_the_first_is_reported(cu):
    findings = findings_of(cu, "float v = x[t + 1];\nout[t + 33] = v;")
    assert [each.lines for each in findings] == [(3,), (4,)]


def test_a_constant_index_into_the_neighbour_itself_is_no_overrun(cu):
    body = """
        float a[8] = {}, b[8] = {}, *p = b;
        a[cols] = b[cols] = 1;
        p[0] = a[7] + (&a[8] - a);
        out[t] = big < 0 ? a[1] : b[0];
    """
    assert findings_of(cu, body) == []


def test_locals_may_be_passed_walked_copied_and_captured(cu):
    head = """
        struct Pair { float v[2]; char tag; __device__ float& operator[](int k) { return v[k]; } };
        struct Named : Pair { int id; };
        union Bits { float f[2]; double d; };
        __device__ void fill(float (&a)[4], int& n) { for (float& v : a) v = ++n; }
        __device__ Pair swapped(Pair p) { Pair q = {{p[1], p[0]}, p.tag}; return q; }
        __device__ __forceinline__ float last(const float* end) { return end[-1]; }
        __device__ float first(const Pair& p) { return p.v[0]; }
    """
    body = """
        float a[4], grid[2][3] = {};
        int n = 0;
        fill(a, n);
        float total = last(a + 4);
        for (float* p = a; p != a + 4; ++p) total += *p;
        Named named = {{{1, 2}, 'a'}, 7};
        Pair pairs[2] = {named, swapped(named)};
        auto add = [&](int k) { total += pairs[k][0] + (&grid[0][0])[cols]; };
        add(t % 2);
        Bits bits;
        bits.d = 0;
        const Pair& temporary = swapped(pairs[0]);
        float* either = t % 2 ? a : grid[1];
        total += first(temporary) + first(Pair{{3, 4}, 0}) + bits.f[t % 2] + either[2];
        assert(total == (t % 2 ? 24 : 20));
    """
    assert findings_of(cu, body, "#include <cassert>\n" + head) == []


@pytest.mark.parametrize(
    ("declaration", "names"),
    [
        ("__shared__ float a[N][N + 1], b;", ["a", "b"]),
        ("__shared__ alignas(16) Pack<float, 4> a[sizeof(T)];", ["a"]),
        ("__shared__ typename cub::BlockReduce<T, 128>::TempStorage a;", ["a"]),
        ("__shared__ float *a;", ["a"]),
        ("extern __shared__ float a[];", []),
        ("__shared__ DECLARATION;", []),
        ("__shared__ float a[4] ALIGNED;", []),
        ("__shared__ struct { int a; } b;", []),
        ("// __shared__ float a[4];\n", []),
        ("\n#define TILE __shared__ float a[4];\n", []),
    ],
)
def test_only_plain_shared_declarations_are_probed(declaration, names):
    text = f"void f() {{ {declaration} }}"
    probed = with_shared_probes(text)
    assert [part.split(")")[0] for part in probed.split("decltype(&")[1:]] == names
    assert probed.count("\n") == text.count("\n")
