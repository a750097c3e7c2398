"""The course's last rungs as a library: add, sum, max, compare and softmax.

They take and return `wb.xp` arrays of fp32, fp16 or bf16, compute in fp32, run on CuPy's current
device and stream, and do not wait for the GPU. The first call for a layout makes a plan: which
kernel, and how it is launched. Later calls only look the plan up.

A PyTorch tensor, or another array with DLPack, is read in place and gets its own kind back.
"""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

from warpbook import foreign
from warpbook.backend import Array
from warpbook.errors import ArgumentError
from warpbook.loading import default_backend
from warpbook.ops import softmax_plan, streaming
from warpbook.ops.arrays import as_own, require_array

__all__ = ["add", "compare", "max", "softmax", "sum"]

_MAX_PLANS = 4096
_plans: dict[Any, Callable[..., Array]] = {}


def _plan(
    make: Callable[..., Any], options: tuple[Any, ...], *arrays: Array
) -> Callable[..., Array]:
    backend = default_backend()
    try:
        key = (make, backend, options, *map(backend.layout_key, arrays))
        return _plans[key]
    except (KeyError, AttributeError, TypeError):
        pass
    if not all(isinstance(array, backend.xp.ndarray) for array in arrays):
        return partial(_on_foreign_arrays, make, options, len(arrays))
    for array in arrays:
        require_array(backend, as_own(backend, array))
    plan: Callable[..., Array] = make(backend, *arrays, *options)
    if len(_plans) >= _MAX_PLANS:
        _plans.clear()
    _plans[key] = plan
    return plan


def _on_foreign_arrays(
    make: Callable[..., Any], options: tuple[Any, ...], array_count: int, *args: Any
) -> Any:
    backend, given = default_backend(), args[:array_count]
    with backend.on_callers_stream(given):
        arrays = [as_own(backend, each) for each in given]
        result = _plan(make, options, *arrays)(*arrays, *args[array_count:])
        model = next(each for each in given if not isinstance(each, backend.xp.ndarray))
        return foreign.same_kind(result, model)


def add(x: Array, value: float) -> Array:
    """x + value, in a new array."""
    if type(value) is not float:
        if not isinstance(value, int | Real):
            raise ArgumentError(f"add takes a number as its value, not a {type(value).__name__}.")
        value = float(value)
    return _plan(streaming.plan_add, (), x)(x, value)


def sum(x: Array) -> Array:
    """The sum of all elements, as a 0-d array. The same array always gives the same bits."""
    return _plan(streaming.plan_reduce, ("Sum",), x)(x)


def max(x: Array) -> Array:
    """The largest element, as a 0-d array. It is NaN if any element is."""
    return _plan(streaming.plan_reduce, ("MaxOrNan",), x)(x)


def compare(a: Array, b: Array, relation: str = "eq") -> Array:
    """Whether a == b ("eq"), a < b ("lt") or a > b ("gt") everywhere, as a 0-d bool array."""
    return _plan(streaming.plan_compare, (relation,), a, b)(a, b)


def softmax(x: Array, axis: int = -1, ignore_nan: bool = False) -> Array:
    """Softmax along one axis, in a new array. With `ignore_nan`, a NaN counts as -inf."""
    return _plan(softmax_plan.plan_softmax, (axis, bool(ignore_nan)), x)(x)
