"""A PyTorch accessor or TensorInfo takes an array. `load` runs these on a GPU if there is one."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.errors import ArgumentError, KernelError
from warpbook.findings import Kind

KERNELS = """#include <torch/extension.h>
template <class T>
__global__ void row_scale(torch::PackedTensorAccessor32<T, 2, torch::RestrictPtrTraits> out,
                          const torch::PackedTensorAccessor64<T, 2> x, int shift,
                          const at::GenericPackedTensorAccessor<T, 1, at::DefaultPtrTraits, size_t> by) {
  const auto row = x[blockIdx.x];
  if (threadIdx.x < row.size(0)) out[blockIdx.x][threadIdx.x] = row[threadIdx.x] * by[blockIdx.x] + shift;
}
using at::cuda::detail::IndexToOffset, at::cuda::detail::TensorInfo;
__global__ void flatten(float* out, const TensorInfo<float, int> x) {
  out[threadIdx.x] = x.data[IndexToOffset<float, int, -1>::get(threadIdx.x, x)];
}
void forward(torch::Tensor x) { row_scale<float><<<1, 1>>>(x.packed_accessor32<float, 2>()); }
"""
SCALE = "row_scale<float>"
VIEWS = {
    "whole": lambda a: a[:3],
    "transposed": lambda a: a.T,
    "with gaps": lambda a: a[1::2, 1:5],
}


def numbers(*shape, dtype=np.float32):
    return wb.xp.arange(np.prod(shape)).astype(dtype).reshape(shape)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_an_accessor_follows_sizes_and_strides(cu, view):
    memory, expected, x = -numbers(7, 6), -numbers(7, 6), view(numbers(7, 6))
    by = numbers(2 * len(x))[1::2]
    wb.load(cu(KERNELS), SCALE)(len(x), 32, (view(memory), x, 5, by))
    view(expected)[...] = x * by[:, None] + 5
    assert memory.tolist() == expected.tolist()


def test_a_tensor_info_takes_any_rank(cu):
    kernel = wb.load(cu(KERNELS), "flatten")
    for x in (numbers(2, 3, 4).transpose(2, 0, 1), numbers(9)[::2], numbers(3)[2:].reshape(())):
        out = wb.xp.zeros(x.size, np.float32)
        kernel(1, x.size, (out, x))
        assert out.tolist() == x.ravel().tolist()


def test_an_overrun_is_found_on_the_kernel_s_line(cu):
    out, x = numbers(2, 4), numbers(3, 4)
    with pytest.raises(KernelError, match=r"writes out\[8\], but out has 8") as error:
        wb.load(cu(KERNELS), SCALE)(3, 4, (out, x, 0, numbers(3)))
    assert [(each.kind, each.lines) for each in error.value.findings] == [
        (Kind.OUT_OF_BOUNDS, (7,))
    ]


def test_tensors_of_halves_go_in(cu):
    torch = pytest.importorskip("torch")
    x = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3).T
    out, by = torch.zeros_like(x), torch.tensor([2.0], dtype=torch.bfloat16).expand(3)
    trace = wb.simulate(cu(KERNELS), "row_scale<at::BFloat16>", 3, 2, (out, x, 1, by))
    assert not trace.findings
    assert out.tolist() == (2 * x + 1).tolist()


@pytest.mark.parametrize(
    ("out", "complaint"),
    [
        (np.zeros(4, "f4"), r"Accessor32<float, 2> out.* 2D, and got one of shape \(4,\)"),
        (np.zeros((1, 4)), "needs an array of float32"),
        (np.zeros((1, 4), "f4")[:, ::-1], "no tensor has"),
        (np.lib.stride_tricks.as_strided(np.zeros(1, "f4"), (1 << 31, 1), (0, 0)), "32-bit"),
        (None, "needs a numpy array"),
    ],
)
def test_an_array_that_does_not_fit_is_refused(cu, out, complaint):
    args = (out, np.zeros((1, 4), "f4"), 0, np.zeros(1, "f4"))
    with pytest.raises(ArgumentError, match=complaint):
        wb.simulate(cu(KERNELS), SCALE, 1, 4, args)


@pytest.mark.parametrize(("extra_rows", "passes"), [(0, True), (1, False)])
def test_a_problem_takes_accessors(cu, extra_rows, passes):
    def launch(cu, out, x, by):
        cu.kernel("row_scale<float>")(len(x) + extra_rows, 32, (out, x, 0, by))

    problem = wb.Problem(
        cu(KERNELS),
        launch=launch,
        reference=lambda x, by: x * by[:, None],
        inputs=lambda rng, n: {"x": rng.random((n, 5), "f4"), "by": rng.random(n, "f4")},
        sizes=[3],
    )
    report = wb.check(problem)
    assert report.passed == passes
    assert ("Out of bounds at line 7" in str(report)) != passes
