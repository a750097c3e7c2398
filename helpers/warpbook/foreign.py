"""Other libraries' arrays: PyTorch tensors, and anything else that speaks DLPack.

PyTorch is never imported here. Whoever holds a tensor has imported it already.
"""

import contextlib
import ctypes
import sys
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import numpy as np

from warpbook.dtypes import dtype_of
from warpbook.errors import ArgumentError


class Device(IntEnum):
    """DLPack's numbers for the kinds of memory."""

    CPU = 1
    CUDA = 2
    PINNED = 3
    MANAGED = 13


class _TypeCode(IntEnum):
    UNSIGNED = 1
    BFLOAT = 4


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def has_tensor(values: object) -> bool:
    """Whether `values` is a tuple or a list with a tensor in it. Every launch asks this."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(values, tuple | list):
        return False
    tensor = torch.Tensor
    return any(tensor in type(each).__mro__ for each in values)


def require_plain(value: object) -> None:
    """Like all the errors here, this one reads on from the name of an argument."""
    if isinstance(value, np.matrix):
        raise ArgumentError("got an np.matrix. Pass np.asarray(a), which is the same memory.")
    if isinstance(value, np.ma.MaskedArray):
        raise ArgumentError("got a masked array, and a kernel sees no mask. Pass a.filled(value).")


def detached(tensor: Any) -> Any:
    """The tensor, if its memory holds all that there is to it."""
    torch = sys.modules["torch"]
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        raise ArgumentError("got a sparse, nested or quantized tensor. Pass a dense one.")
    if tensor.is_conj() or tensor.is_neg():
        raise ArgumentError(
            "got a tensor that PyTorch conjugates or negates only as it reads, so its memory "
            "holds other values. Pass t.resolve_conj().resolve_neg()."
        )
    if not tensor.requires_grad:
        return tensor
    if torch.is_grad_enabled():
        raise ArgumentError(
            "got a tensor that requires grad, and no gradient flows through this call. "
            "Pass t.detach(), or call it under torch.no_grad()."
        )
    return tensor.detach()


@contextlib.contextmanager
def explained_refusals(value: Any) -> Iterator[None]:
    """Each library has errors of its own for an array that it will not share."""
    try:
        yield
    except ArgumentError:
        raise
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        kind = type(value).__name__
        raise ArgumentError(f"got a {kind} whose memory cannot be shared: {error}") from None


def as_numpy(value: Any) -> np.ndarray:
    """The same memory as a NumPy array."""
    with explained_refusals(value):
        return _tensor_as_numpy(value) if is_tensor(value) else _dlpack_as_numpy(value)


def _tensor_as_numpy(tensor: Any) -> np.ndarray:
    if not tensor.is_cpu:
        raise ArgumentError(
            f"got a tensor on {tensor.device}, and the simulator runs on the CPU. Pass t.cpu()."
        )
    torch, tensor = sys.modules["torch"], detached(tensor)
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16).numpy()).view(dtype_of("bfloat16"))
    return np.asarray(tensor.numpy())


def _dlpack_as_numpy(value: Any) -> np.ndarray:
    if value.__dlpack_device__()[0] not in (Device.CPU, Device.PINNED):
        raise ArgumentError("got an array that is not on the CPU, where the simulator runs.")
    exporter = Relabelled(value, _TypeCode.BFLOAT, _TypeCode.UNSIGNED)
    array = np.from_dlpack(exporter)
    return array.view(dtype_of("bfloat16")) if exporter.did_relabel else array


def same_kind(result: Any, model: Any) -> Any:
    """A NumPy or CuPy array as an array of `model`'s library, in the same memory.

    A library that does not make itself known, as the array API standard has it, gets `result`.
    """
    if is_tensor(model):
        library = sys.modules["torch"]
        if model.is_cuda:  # made on PyTorch's own stream, so the slow hand-over is left out
            return library.from_dlpack(result.__dlpack__(stream=-1))
    elif hasattr(model, "__array_namespace__"):
        library = model.__array_namespace__()
    else:
        return result
    if isinstance(result, np.ndarray) and result.dtype.name == "bfloat16":
        result = Relabelled(result.view(np.uint16), _TypeCode.UNSIGNED, _TypeCode.BFLOAT)
    return library.from_dlpack(result)


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_TYPE_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}  # by the structs of dlpack.h


class Relabelled:
    """Exports an array with one type code in place of another. NumPy's DLPack has no bfloat16."""

    def __init__(self, array: Any, old: _TypeCode, new: _TypeCode) -> None:
        self._array, self._old, self._new = array, old, new
        self.did_relabel = False

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._array.__dlpack__(**options)
        name = _capsule_name(capsule)
        code = ctypes.c_uint8.from_address(
            _capsule_pointer(capsule, name) + _TYPE_CODE_OFFSETS[name]
        )
        if code.value == self._old:
            code.value, self.did_relabel = self._new, True
        return capsule
