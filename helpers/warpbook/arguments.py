"""Holds the arguments of a launch to the kernel's parameters."""

import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from warpbook import foreign
from warpbook.compiler.layout import Layout, reach
from warpbook.compiler.signature import Parameter
from warpbook.errors import ArgumentError

if TYPE_CHECKING:
    from warpbook.backend import Array, Backend


def own_array(value: Any, backend: "Backend") -> "Array":
    """`value` as an array of the back end's library, in the same memory.

    Like all the errors here, its errors read on from the name of an argument.
    """
    foreign.require_plain(value)
    if isinstance(value, backend.xp.ndarray):
        return value
    if isinstance(value, np.ndarray):
        raise ArgumentError("got a host (NumPy) array. Copy it to the GPU: wb.xp.asarray(a).")
    if not hasattr(value, "__dlpack__"):
        raise ArgumentError(f"needs a {backend.xp.__name__} array, and got {_describe(value)}.")
    return backend.share(value)


def as_array(parameter: Parameter, value: Any, backend: "Backend") -> "Array":
    if value is None:
        return np.uint64(0)
    array = _typed_array(parameter, value, backend)
    if not array.flags.c_contiguous:
        copy = "t.contiguous()" if foreign.is_tensor(value) else "wb.xp.ascontiguousarray(a)"
        raise ArgumentError(
            f"got a strided view (shape {array.shape}, strides {array.strides}). A kernel sees "
            f"only a pointer, so pass {copy}, or the whole array and its pitch."
        )
    return array


def as_accessor(
    parameter: Parameter, layout: Layout, value: Any, backend: "Backend"
) -> tuple["Array", bytes]:
    """The memory from the array's first element to its last, and its packed sizes and strides."""
    array = _typed_array(parameter, value, backend)
    if array.itemsize != parameter.size:
        raise ArgumentError(f"needs elements of {parameter.size} bytes, and got {array.dtype}.")
    if any(stride < 0 or stride % array.itemsize for stride in array.strides):
        raise ArgumentError(
            f"got a view with strides {array.strides}, which no tensor has. "
            "Pass wb.xp.ascontiguousarray(a)."
        )
    shape, strides = array.shape, [stride // array.itemsize for stride in array.strides]
    if layout.takes_fewer_axes and not shape:
        shape, strides = (1,), [1]
    packed = layout.pack(shape, strides)
    if not array.flags.c_contiguous:
        as_strided = backend.xp.lib.stride_tricks.as_strided
        array = as_strided(array, (reach(shape, strides),), (array.itemsize,))
    return array, packed


def _typed_array(parameter: Parameter, value: Any, backend: "Backend") -> "Array":
    given = value
    if type(value) is not backend.xp.ndarray:
        value = own_array(value, backend)
    if (parameter.dtypes and value.dtype not in parameter.dtypes) or value.dtype.hasobject:
        wanted = " or ".join(map(str, parameter.dtypes))
        method = ".to()" if foreign.is_tensor(given) else ".astype()"
        raise ArgumentError(
            f"needs an array of {wanted or 'numbers'}, and got one of {value.dtype}. "
            f"Convert it with {method}."
        )
    if isinstance(value, np.ndarray) and not (value.flags.writeable or parameter.is_const):
        raise ArgumentError("got a read-only array, and the kernel may write to it.")
    return value


def as_scalar(parameter: Parameter, value: Any) -> Any:
    wanted = parameter.dtype
    if wanted is None:
        if isinstance(value, np.ndarray | np.void) and value.nbytes == parameter.size:
            return np.frombuffer(value.tobytes(), f"V{parameter.size}")
        raise ArgumentError(f"needs a NumPy record of {parameter.size} bytes.")
    if isinstance(value, np.generic):
        value = value.item()
    if wanted.kind in "iub":
        if not isinstance(value, numbers.Integral):
            raise ArgumentError(f"needs a whole number, and got {_describe(value)}.")
        try:
            number = wanted.type(value)
        except OverflowError:
            number = None
        if number != value:
            raise ArgumentError(f"cannot hold {value:,}.")
        return number
    if wanted.kind == "c" and isinstance(value, numbers.Complex):
        return wanted.type(value)
    if not isinstance(value, numbers.Real):
        raise ArgumentError(f"needs a number, and got {_describe(value)}.")
    return wanted.type(float(value))


def _describe(value: Any) -> str:
    return repr(value) if isinstance(value, numbers.Number) else f"a {type(value).__name__}"
