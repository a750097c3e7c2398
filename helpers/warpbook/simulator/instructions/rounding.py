"""IEEE rounding in all four directions, and the modifiers that wrap a float operation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from warpbook.simulator.instructions import exact
from warpbook.simulator.ptx import BITS, DTYPES

F32, F64 = DTYPES["f32"], DTYPES["f64"]
DIRECTED = ("rz", "rm", "rp")


def flush(value: np.ndarray) -> np.ndarray:
    """Subnormal numbers become zeros of the same sign."""
    tiny = (
        2.0**-14 if value.dtype == np.float16 else 2.0**-126 if value.itemsize < 8 else 2.0**-1022
    )
    is_tiny = np.abs(value) < tiny
    if not np.count_nonzero(is_tiny):
        return value
    return np.where(is_tiny, value * value.dtype.type(0), value)


def saturate(value: np.ndarray) -> Any:
    zero, one = value.dtype.type(0), value.dtype.type(1)
    return np.where(value > zero, np.minimum(value, one), zero)


def round_to(dtype: np.dtype, mode: str | None, near: np.ndarray, error: Any = 0.0) -> np.ndarray:
    """Round the real number `near + error`, where `near` is the double closest to it."""
    if mode not in DIRECTED:
        return _to_nearest(dtype, near, error)
    rounded = near.astype(dtype)
    # The real number's side of `rounded`. Where the doubles agree, the error decides.
    wide = rounded.astype(F64)
    side = np.sign(np.where(near == wide, error, near - wide))
    away_from_zero = np.where(np.signbit(rounded), -1.0, 1.0)
    direction = {"rm": -1.0, "rp": 1.0, "rz": -away_from_zero}[mode]
    # Neighbouring floats have neighbouring bit patterns.
    step = np.where(side == direction, direction * away_from_zero, 0).astype(np.int64)
    bits = BITS[dtype.itemsize]
    return (rounded.view(bits) + step.astype(bits)).view(dtype)  # type: ignore[no-any-return]


def _to_nearest(dtype: np.dtype, near: np.ndarray, error: Any) -> np.ndarray:
    if dtype != F64 and np.count_nonzero(error):
        near = exact.to_odd(near, error)
    if dtype == DTYPES["bf16"]:  # its cast goes by way of a float
        single = near.astype(F32)
        near = exact.to_odd(single, np.where(np.isfinite(near), near - single, 0))
    return near.astype(dtype)


def fma_of_floats(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """To the nearest float, where that is not subnormal. Kernels spend their time here."""
    product = a.astype(F64) * b  # exact
    near = product + c
    # The double has rounded once already, which shows only if it then lies midway between floats.
    is_midway = near.view(BITS[8]) & 0x1FFFFFFF == 0x10000000
    if np.count_nonzero(is_midway):
        places = np.flatnonzero(is_midway)
        terms = (each.take(places, mode="clip").astype(F64) for each in (product, c))  # or uniform
        near[places] = exact.to_odd(*exact.two_sum(*terms))
    return near.astype(F32)  # type: ignore[no-any-return]


class FlushingAdd:
    """Stands in for np.add where floats in global memory are added to atomically.

    The card flushes subnormal operands and sums there, whatever the compiler was told.
    """

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return flush(flush(a) + flush(b))

    def accumulate(self, values: np.ndarray, dtype: np.dtype) -> np.ndarray:
        terms = flush(values)
        sums = np.add.accumulate(terms, dtype=dtype)
        subnormal = np.flatnonzero((sums != 0) & (flush(sums) == 0))
        if subnormal.size:
            for place in range(subnormal[0], sums.size):
                sums[place] = flush(sums[place - 1] + terms[place])
        sums[0] = values[0]
        return sums


def unpack(pair: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    return pair.astype(np.uint16).view(dtype), (pair >> 16).astype(np.uint16).view(dtype)


def pack(low: np.ndarray, high: np.ndarray) -> Any:
    return high.view(np.uint16).astype(np.uint32) << 16 | low.view(np.uint16)


def on_both_halves(
    function: Callable[..., Any], dtype: np.dtype, join: Callable[..., Any] = pack
) -> Callable[..., Any]:
    """Lift a function of 16-bit floats to one of packed pairs."""

    def run(*pairs: np.ndarray) -> Any:
        lows, highs = zip(*(unpack(pair, dtype) for pair in pairs), strict=True)
        return join(function(*lows), function(*highs))

    return run
