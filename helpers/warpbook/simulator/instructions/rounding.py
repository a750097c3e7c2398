"""IEEE rounding in all four directions, and the modifiers that wrap a float operation."""

from collections.abc import Callable
from typing import Any

import numpy as np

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
    rounded = near.astype(dtype)
    if mode not in DIRECTED:
        return rounded
    # The real number's side of `rounded`. Where the doubles agree, the error decides.
    gap = near - rounded.astype(F64)
    side = np.sign(np.where(gap == 0, error, gap))
    away_from_zero = np.where(np.signbit(rounded), -1.0, 1.0)
    direction = {"rm": -1.0, "rp": 1.0, "rz": -away_from_zero}[mode]
    # Neighbouring floats have neighbouring bit patterns.
    step = np.where(side == direction, direction * away_from_zero, 0).astype(np.int64)
    bits = BITS[dtype.itemsize]
    return (rounded.view(bits) + step.astype(bits)).view(dtype)  # type: ignore[no-any-return]


def exact_sum(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest double to a + b, and what it leaves out."""
    total = a + b
    from_b = total - a
    return total, _finite_or_zero((a - (total - from_b)) + (b - from_b))


def exact_product(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest double to a * b, and what it leaves out (Dekker's splitting)."""
    (a_part, a_power), (b_part, b_power) = np.frexp(a), np.frexp(b)
    (a_high, a_low), (b_high, b_low) = _halves(a_part), _halves(b_part)
    error = a_high * b_high - a_part * b_part + a_high * b_low + a_low * b_high + a_low * b_low
    return a * b, _finite_or_zero(np.ldexp(error, a_power + b_power))


def exact_fma(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    product, product_error = exact_product(a, b)
    total, total_error = exact_sum(product, c)
    rest, rest_error = exact_sum(total_error, product_error)
    near, error = exact_sum(total, rest)
    return np.where(rest == 0, total, near), error + rest_error


def _halves(value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


def _finite_or_zero(value: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(value), value, 0.0)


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
