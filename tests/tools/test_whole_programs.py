"""A file with host code in it loads as it is, and its line numbers stay true."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.compiler.build import Target, build
from warpbook.compiler.source import read_source
from warpbook.errors import CompileError

TEXTBOOK = r"""
#include <cuda_runtime.h>
#include <helper_cuda.h>
#include <iostream>
#include <vector>
using namespace std;

#define CHECK(call) do { if (call) { cerr << "failed }" << endl; exit(1); } } while (0)
const int kFactor = 3;
float x[1 << 28];
__constant__ float offset = 0.5f;
__device__ int launches;

struct Line {
  float slope;
  __device__ float at(float value) const { return slope * value; }
  void print() const { cout << slope; }
};
struct Timer { vector<double> laps; };

__global__ void other(float* out) { *out = 1; }
__global__ void noise(curandState* state, float* out) { *out = curand_uniform(state); }

extern "C" {
__global__ void __launch_bounds__(32) scale(float* out, const float* x) {
  const uint32_t i = threadIdx.x;
  out[i] = Line{kFactor}.at(x[i]) + offset;  // the sum
}
}

#ifdef _WIN32
int wmain() {
#else
int main() {
#endif
  vector<float> host(4);
#pragma unroll
  for (float& each : host) each = rand();
  CHECK(cudaMalloc(&device, 16));
  scale<<<1, 4>>>(device, device);
}
"""
EXTENSION = """
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

#define HELPER static __device__ __forceinline__
#define INSTANTIATE(T) template void launch<T>(torch::Tensor);

namespace ops {
template <typename T>
HELPER T twice(T value) { return value + value; }

template <typename scalar_t>
C10_LAUNCH_BOUNDS_1(64)
__global__ void grow(scalar_t* out, scalar_t* total, const scalar_t* x, int n) {
  CUDA_KERNEL_LOOP(i, n) {
    at::acc_type<scalar_t, true> value = twice(x[i]) * 0.5f;
    out[i] = std::max<scalar_t>(x[i] / 2 + 1, value);
    if (i == 0) gpuAtomicAdd(total, x[n - 1]);
  }
}

template <typename T>
void launch(torch::Tensor x) {
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "grow", ([&] { grow<scalar_t><<<1, 64>>>(); }));
}
INSTANTIATE(float)
}  // namespace ops

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("grow", &ops::launch<float>); }
"""


def line_of(path, text):
    return next(n for n, line in enumerate(path.read_text().split("\n"), 1) if text in line)


def failure(path, name):
    with pytest.raises(CompileError) as error:
        build(read_source(path), [name], Target())
    return error.value.findings


def test_a_textbook_program(cu):
    path, out, x = cu(TEXTBOOK), np.zeros(4, "f4"), np.arange(4, dtype="f4")
    assert not wb.simulate(path, "scale", 1, 4, (out, x)).findings
    assert out.tolist() == [0.5, 3.5, 6.5, 9.5]
    overrun = wb.simulate(path, "scale", 1, 5, (out, x)).findings[0]
    assert (overrun.kind, overrun.lines) == ("out-of-bounds", (line_of(path, "the sum"),))


def test_other_device_code_stays_where_it_compiles(cu):
    (built,) = build(read_source(cu(TEXTBOOK)), ["scale"], Target())
    assert "other" in built.ptx and "launches" in built.ptx and str(1 << 30) not in built.ptx
    assert ["left out `noise`" in warning.message for warning in built.warnings] == [True]


@pytest.mark.parametrize(("scalar", "dtype"), [("float", "f4"), ("at::Half", "f2")])
def test_a_pytorch_extension(cu, scalar, dtype):
    out, total, x = np.zeros(5, dtype), np.ones(1, dtype), np.arange(5, dtype=dtype)
    trace = wb.simulate(cu(EXTENSION), f"ops::grow<{scalar}>", 1, 2, (out, total, x, 5))
    assert not trace.findings
    assert (out.tolist(), total[0]) == ([1, 1.5, 2, 3, 4], 5)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("+ offset;", "+ ofset;", '"ofset" is undefined'),
        ("threadIdx.x;", "threadIdx.x);", "expected a"),
        ("const float* x) {", "const float* x {", "expected a"),
        ("slope * value", "slope * valu", '"valu" is undefined'),
        ("kFactor = 3;", "kFactor = 3; static_assert(kFactor == 4);", "static assertion"),
        ("+ offset;", "+ std::vector<int>(1)[0];", "only on the host"),
    ],
)
def test_a_mistake_in_what_the_kernel_needs_is_reported_on_its_line(cu, old, new, says):
    path = cu(TEXTBOOK.replace(old, new))
    first = failure(path, "scale")[0]
    assert says in first.message and line_of(path, new) in first.lines


def test_what_was_left_out_is_named_when_it_is_missed(cu):
    host_variable = cu(TEXTBOOK.replace("const int kFactor", "int kFactor"))
    assert any(
        "`kFactor`, which is the host's" in f.message for f in failure(host_variable, "scale")
    )
    header = cu(TEXTBOOK.replace("const int kFactor = 3;", '#include "factor.h"'))
    assert any('"factor.h", which was not found' in f.message for f in failure(header, "scale"))
    assert any("cuRAND" in each.message for each in failure(cu(TEXTBOOK), "noise"))


def test_a_template_argument_may_name_what_the_kernel_does_not(cu):
    path = cu("""
        #include <iostream>
        constexpr int kTile = 7;
        template <int N> __global__ void k(int* out) { *out = N; }
    """)
    out = np.zeros(1, "i4")
    wb.simulate(path, "k<kTile>", 1, 1, (out,))
    assert out[0] == 7


def test_pytorch_s_random_state_is_a_seed_and_an_offset(cu):
    path = cu("""#include <ATen/cuda/CUDAGraphsUtils.cuh>
        __global__ void k(int* out, at::PhiloxCudaState state) {
          auto seeds = at::cuda::philox::unpack(state);
          *out = 10 * std::get<0>(seeds) + std::get<1>(seeds);
        }""")
    out = np.zeros(1, "i4")
    wb.simulate(path, "k", 1, 1, (out, np.array([4, 2], "u8")))
    assert out[0] == 42


def test_a_program_for_one_system_with_graphics_and_cufft(cu):
    path = cu("""#include <cuda_gl_interop.h>
        #include <cufft.h>
        #if defined(_WIN32)
        #include <windows.h>
        #elif !defined(__linux__)
        #error no such system
        #endif
        __global__ void k(cufftComplex* z) { *z = cuCmulf(*z, *z); }
        int main() {}""")
    z = np.array([1 + 2j], "c8")
    wb.simulate(path, "k", 1, 1, (z,))
    assert z[0] == -3 + 4j


def test_a_function_s_address_is_a_number(cu):
    path = cu("__global__ void k(int* out, int (*f)(int)) { *out = f ? f(1) : 7; }")
    out = np.zeros(1, "i4")
    wb.simulate(path, "k", 1, 1, (out, 0))
    assert out[0] == 7


def test_headers_may_hold_more_than_one_file_can(cu, tmp_path):
    for number in range(5):
        (tmp_path / f"{number}.h").write_text("//" + " " * 1_000_000)
    includes = [f'#include "{tmp_path}/{number}.h"\n' for number in range(5)]
    assert len(read_source(cu("".join(includes[:4]))).files) == 5
    with pytest.raises(CompileError, match="The limit is 4,194,304"):
        read_source(cu("".join(includes)))


def test_a_plain_file_is_not_taken_apart(cu):
    path = cu("__global__ void a() { oops; }\n__global__ void b() {}")
    assert failure(path, "b")[0].lines == (1,)


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("algorithm", "std::max(max, 2.0f)"),
        ("algorithm", "std::min({3, std::max({1, 2, 0}), 4})"),
        ("type_traits", "std::is_same_v<uint, unsigned> + 1"),
        ("utility", "std::make_pair(1, 2).second"),
        ("functional", "std::minus<int>()(7, 5) * std::less<>()(1, 1.5)"),
        ("array", "std::array<int, 2>{1, 2}[1]"),
        ("tuple", "std::get<1>(std::make_tuple(1, 2))"),
        ("mma.h", "sizeof(nvcuda::wmma::layout_t) / 2"),
        ("cublas_v2.h", "2"),
        ("cub/cub.cuh", "cub::BlockReduce<int, 1>().Sum(2)"),
    ],
)
def test_headers(cu, header, value):
    path = cu(
        f"#include <{header}>\n__global__ void k(float* out, float max) {{ *out = {value}; }}"
    )
    out = np.zeros(1, "f4")
    wb.simulate(path, "k", 1, 1, (out, 1.0))
    assert out[0] == 2


def test_complex_parameters(cu):
    path = cu("""
        #include <cupy/complex.cuh>
        __global__ void k(complex<float>* a, const float2* b, complex<double> c, float4* d) {}
    """)
    (built,) = build(read_source(path), ["k"], Target())
    dtypes = [[each.name for each in p.dtypes] for p in built.signatures["k"].parameters]
    assert dtypes == [["complex64"], ["float32", "complex64"], ["complex128"], ["float32"]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("__global__ void k(int* a, int* b) {} __global__ void k(int*, int*);", "a b"),
        ("__global__ void k(float*, const size_t, unsigned int) {}", "argument1 argument2 argument3"),
        ("__global__ void k(int* argument2, int*) {}", "argument2 argument2_"),
        ("__global__ void __launch_bounds__(32) k(float (*a)[4], int b[], int c = sizeof(1)) {}", "a b c"),
    ],
)  # fmt: skip
def test_parameter_names(cu, text, names):
    (built,) = build(read_source(cu(text)), ["k"], Target())
    assert [each.name for each in built.signatures["k"].parameters] == names.split()
