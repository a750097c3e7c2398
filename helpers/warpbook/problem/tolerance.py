"""How far honest floating-point code may be from a reference, found by trying the reference.

Three things are measured: how strongly each output follows the inputs, how many inputs meet in
one output, and how much the reference itself loses in the inputs' own precision.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from warpbook.dtypes import float_limits
from warpbook.problem.cases import Inputs
from warpbook.problem.job import EPSILON, is_inexact, widened

Evaluate = Callable[[Inputs], np.ndarray]

_DRAWS = 4
_NUDGE = 2.0**-12  # small enough to follow the slope, and large enough that a jump counts little
_JITTER = 2.0**-7  # moves every rounding, and hardly moves the size of its error
_ENOUGH_TO_TELL = 16
_ROUNDINGS = 8  # in a formula of a few operations, or a library function


def rounding_allowance(
    evaluate: Evaluate, inputs: Inputs, want: np.ndarray, dtype: np.dtype
) -> np.ndarray:
    rng = np.random.default_rng(0)
    exact = {name: widened(value) for name, value in inputs.items()}
    floats = [value.dtype for value in inputs.values() if _holds_floats(value)]
    coarsest = max(map(_epsilon, [dtype, *floats]))
    working = min(coarsest, EPSILON)  # 16-bit values are expected to be summed in float32
    scale = abs(want) + _sensitivity(evaluate, exact, want, rng)
    terms = _terms(evaluate, exact, want)
    # The errors of a long sum mostly cancel, unless the same fraction is added again and again.
    growth = terms / 2 if any(map(_repeats_fractions, inputs.values())) else 2 * terms**0.5
    roundings = _ROUNDINGS + growth
    allowance = (roundings * working + 2 * _epsilon(dtype)) * scale
    if coarsest <= EPSILON:
        own = _own_rounding(evaluate, inputs, rng)
        follows_the_inputs = floats and evaluate(exact).itemsize > dtype.itemsize
        if follows_the_inputs and want.size >= _ENOUGH_TO_TELL and not own.any():
            allowance = np.zeros(want.shape)  # it only moves or chooses values
        # Where terms cancel, one element rounds luckily and its neighbour does not.
        allowance += _ROUNDINGS * own + 2 * own.max(where=own > allowance, initial=0)
    number = float_limits(dtype)
    # A kernel flushes float32 subnormals to zero.
    floor = number.smallest_subnormal if number.bits == 16 else number.smallest_normal
    return np.asarray(allowance + float(floor))


def _holds_floats(value: Any) -> bool:
    return isinstance(value, np.ndarray) and is_inexact(value.dtype)


def _repeats_fractions(value: Any) -> bool:
    if not _holds_floats(value) or value.itemsize == 2:
        return False
    distinct = np.unique(value)
    return bool(10 * distinct.size <= value.size and (distinct != np.round(distinct)).any())


def _epsilon(dtype: np.dtype) -> float:
    return float(float_limits(dtype).eps) / 2


def _moved(inputs: Inputs, by: float, rng: np.random.Generator) -> Inputs:
    moved = dict(inputs)
    for name, value in inputs.items():
        if _holds_floats(value):
            moved[name] = (value * (1 + by * rng.standard_normal(value.shape))).astype(value.dtype)
        elif isinstance(value, float | np.floating):
            moved[name] = type(value)(value * (1 + by * rng.standard_normal()))
    return moved


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, 0)


def _sensitivity(
    evaluate: Evaluate, exact: Inputs, want: np.ndarray, rng: np.random.Generator
) -> Any:
    """For a sum, about the size of its terms, however much of them cancels."""
    changes = [abs(evaluate(_moved(exact, _NUDGE, rng)) - want) for _ in range(_DRAWS)]
    return _finite(np.max(changes, axis=0)) / _NUDGE


def _terms(evaluate: Evaluate, exact: Inputs, want: np.ndarray) -> float:
    """If one of m inputs moves c of n outputs, an output has about c * m / n terms."""
    most = 1.0
    for name, value in exact.items():
        if not isinstance(value, np.ndarray) or value.dtype.names or not value.size:
            continue
        changed, middle = value.copy(), value.size // 2
        if is_inexact(value.dtype):
            changed.flat[middle] = 1.5 * changed.flat[middle] + 1
        else:  # it may be an index, so it stays among the values that there are
            changed.flat[middle] = value.max() if value.flat[middle] < value.max() else value.min()
        moved = np.count_nonzero(_finite(abs(evaluate(exact | {name: changed}) - want)))
        most = max(most, moved * value.size / want.size)
    return most


def _own_rounding(evaluate: Evaluate, inputs: Inputs, rng: np.random.Generator) -> Any:
    """Shows cancellation inside the formula, as in 1 + tanh(x), which no input's change does."""
    errors = []
    for _ in range(_DRAWS):
        nearby = _moved(inputs, _JITTER, rng)
        exact = evaluate({name: widened(value) for name, value in nearby.items()})
        errors.append(_finite(abs(widened(evaluate(nearby)) - exact)))
    return np.max(errors, axis=0)
