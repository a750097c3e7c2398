"""Arithmetic on doubles that also says which way it rounded, so that a result is rounded once.

Each function gives the double nearest to the real result, and an error that has the sign of what
that leaves out.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np

Exact = tuple[np.ndarray, np.ndarray]
_SAFE_EXPONENT = 450
"""Between 2 to the power of plus and minus this, no step below overflows or loses bits."""


def two_sum(a: np.ndarray, b: np.ndarray) -> Exact:
    """Here the error is exact too."""
    total = a + b
    from_b = total - a
    return total, _finite_or_zero((a - (total - from_b)) + (b - from_b))


def to_odd(near: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Where `near` is not exact, the one of the real number's two neighbours whose last bit is 1.

    That is never a tie in a narrower type, so rounding it there is rounding the real number.
    """
    is_even = near.view(f"u{near.itemsize}") & 1 == 0
    towards = np.copysign(np.inf, error).astype(near.dtype)
    return np.where(is_even & (error != 0), np.nextafter(near, towards), near)


def _two_product(a: np.ndarray, b: np.ndarray) -> Exact:
    """Dekker's splitting."""
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    return product, _finite_or_zero(error)


def _fma(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> Exact:
    product, product_error = _two_product(a, b)
    total, total_error = two_sum(product, c)
    rest = to_odd(*two_sum(total_error, product_error))
    near, error = two_sum(total, rest)
    near = np.where(rest == 0, total, near)
    # A product that only overflowed must not cancel an infinite c.
    return np.where(np.isinf(c) & np.isfinite(a) & np.isfinite(b), c, near), error


def _quotient(a: np.ndarray, b: np.ndarray) -> Exact:
    near = a / b
    product, product_error = _two_product(near, b)
    return near, _finite_or_zero((a - product - product_error) * np.sign(b))


def root(a: np.ndarray) -> Exact:
    fraction, exponent = np.frexp(a)
    scaled = np.ldexp(fraction, exponent & 1)  # by a power of 4, which leaves the root's digits
    square, square_error = _two_product(np.sqrt(scaled), np.sqrt(scaled))
    return np.sqrt(a), _finite_or_zero(scaled - square - square_error)


def _at_any_size(
    quickly: Callable[..., Exact], in_fractions: Callable[..., Fraction], *values: np.ndarray
) -> Exact:
    near, error = quickly(*values)
    if all(np.abs(np.frexp(each)[1]).max() <= _SAFE_EXPONENT for each in values):
        return near, error
    operands = np.array(np.broadcast_arrays(*values))
    is_extreme = (np.abs(np.frexp(operands)[1]) > _SAFE_EXPONENT).any(axis=0)
    for place in np.flatnonzero(is_extreme & np.isfinite(operands).all(axis=0)):
        try:
            real = in_fractions(*map(Fraction, operands[:, place].tolist()))
        except ZeroDivisionError:
            continue
        near[place], error[place] = _nearest(real) if real else (near[place], 0)
    return near, error


def _nearest(real: Fraction) -> tuple[float, int]:
    try:
        near = float(real)
    except OverflowError:
        near = math.inf if real > 0 else -math.inf
    return near, (real > near) - (real < near)


def _halves(value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


def _finite_or_zero(value: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(value), value, 0.0)


add = partial(_at_any_size, two_sum, lambda a, b: a + b)
multiply = partial(_at_any_size, _two_product, lambda a, b: a * b)
divide = partial(_at_any_size, _quotient, lambda a, b: a / b)
fma = partial(_at_any_size, _fma, lambda a, b, c: a * b + c)
