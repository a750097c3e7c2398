"""PyTorch's tensors and other libraries' arrays, on whichever back end this machine has."""

import subprocess
import sys
import types

import ml_dtypes
import numpy as np
import pytest

import warpbook as wb
from warpbook.errors import ArgumentError, KernelError

torch = pytest.importorskip("torch")
DEVICE = "cuda" if wb.has_gpu else "cpu"
if wb.has_gpu and not torch.cuda.is_available():
    pytest.skip("this PyTorch cannot use the GPU", allow_module_level=True)

TWICE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <class T> __global__ void k(T* out, const T* x) { out[threadIdx.x] = x[threadIdx.x] + x[threadIdx.x]; }
"""
C_TYPES = {
    "float32": "float",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "int64": "long long",
}


class Bare:
    """An array of a library that has DLPack and nothing else."""

    def __init__(self, tensor):
        self.tensor = tensor
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


class Standard(Bare):
    """One of a library that follows the array API standard."""

    def __array_namespace__(self):
        return types.SimpleNamespace(from_dlpack=lambda array: Standard(torch.from_dlpack(array)))


def counting(size, dtype="float32", device=DEVICE):
    return torch.arange(size, device=device).to(getattr(torch, dtype))


@pytest.mark.parametrize("dtype", C_TYPES)
def test_a_kernel_writes_into_the_tensor_itself(cu, dtype):
    path, name = cu(TWICE), f"k<{C_TYPES[dtype]}>"
    out, on_cpu = counting(5, dtype), counting(5, dtype, "cpu")
    wb.load(path, name)(1, 3, (out[2:], Bare(counting(3, dtype))))
    trace = wb.simulate(path, name, 1, 3, (on_cpu[2:], Bare(counting(3, dtype, "cpu"))))
    assert out.tolist() == on_cpu.tolist() == [0, 1, 0, 2, 4] and not trace.findings


def test_a_view_of_a_tensor_keeps_its_alignment(cu):
    kernel, x = wb.load(cu("__global__ void k(float4* x) { *x = {}; }"), "k"), counting(8)
    with pytest.raises(KernelError, match="misaligned"):
        kernel(1, 1, (x[1:],))
    kernel(1, 1, (x[4:],))
    assert x.tolist() == [0, 1, 2, 3, 0, 0, 0, 0]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        lambda x: x.T,
        lambda x: x[:, 1:],
        lambda x: x[:, ::2],
        lambda x: x[:1].expand(3, 8),
    ],
    ids=["whole", "transposed", "pitched", "strided", "expanded"],
)
def test_ops_give_tensors_for_tensors(dtype, view):
    x = view(counting(24, dtype).reshape(3, 8) / 8)
    for got, want in (
        (wb.ops.softmax(x), x.softmax(-1)),
        (wb.ops.add(x, 2), x + 2),
        (wb.ops.sum(x), x.sum()),
        (wb.ops.compare(x, x + 1, "lt"), (x < x + 1).all()),
    ):
        torch.testing.assert_close(got, want)


def test_ops_on_empty_and_mixed_arguments():
    assert wb.ops.add(counting(0), 1).shape == (0,) and wb.ops.sum(counting(0)).item() == 0
    same = wb.ops.compare(wb.xp.arange(4, dtype=np.float32), counting(4))
    assert isinstance(same, torch.Tensor) and same.item()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_ops_give_the_kind_of_any_library_that_names_itself(dtype):
    x = counting(4, dtype)
    torch.testing.assert_close(wb.ops.add(Standard(x), 1).tensor, x + 1)
    plain = wb.ops.add(Bare(x), 1)
    assert isinstance(plain, wb.xp.ndarray) and plain.tolist() == [1, 2, 3, 4]
    assert plain.dtype == (ml_dtypes.bfloat16 if dtype == "bfloat16" else np.float32)


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: counting(4).requires_grad_(), "requires grad"),
        (lambda: torch.complex(counting(4), counting(4)).conj().imag, "resolve_neg"),
        (lambda: torch.complex(counting(4), counting(4)).conj(), "resolve_conj"),
        (lambda: counting(4).to_sparse(), "dense"),
        (lambda: counting(4, device="meta"), "on meta"),
        (lambda: counting(4, device="cpu" if wb.has_gpu else "meta"), "a tensor on"),
        (lambda: counting(4, "float64"), "float64"),
        (lambda: counting(4, "float8_e5m2"), "cannot be shared|float8"),
        (lambda: Bare(counting(4).requires_grad_()), "cannot be shared"),
    ],
)
def test_a_tensor_that_would_mislead_is_refused(cu, make, says):
    with pytest.raises(ArgumentError, match=rf"const float\* x.*({says})"):
        wb.load(cu(TWICE), "k<float>")(1, 1, (counting(4), make()))
    with pytest.raises(ArgumentError, match=says):
        wb.ops.sum(make())


def test_a_strided_tensor_is_refused_and_a_parameter_is_taken_without_gradients(cu):
    kernel, out = wb.load(cu(TWICE), "k<float>"), counting(4)
    with pytest.raises(ArgumentError, match=r"t\.contiguous\(\)"):
        kernel(1, 1, (out, counting(8)[::2]))
    with torch.no_grad():
        kernel(1, 4, (out, torch.nn.Parameter(counting(4))))
    assert out.tolist() == [0, 2, 4, 6]


def test_pytorch_is_not_imported_unasked():
    code = (
        "import sys, warpbook as wb; wb.ops.sum(wb.xp.ones(4, 'f4')); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
