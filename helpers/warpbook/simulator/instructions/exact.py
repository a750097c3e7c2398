"""Arithmetic on doubles that also says which way it rounded, so that a result is rounded once.

Each function gives the double nearest to the real result, and an error that has the sign of what
that leaves out.
"""

import numpy as np

Exact = tuple[np.ndarray, np.ndarray]
_SAFE_EXPONENT = 450
"""Between 2 to the power of plus and minus this, no step below overflows or loses bits."""
_NEGLIGIBLE = -300
"""A term this many powers of 2 below another counts only by its sign."""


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


def add(a: np.ndarray, b: np.ndarray) -> Exact:
    return two_sum(a, b) if _are_safe(a, b) else fma(a, np.ones(1), b)


def multiply(a: np.ndarray, b: np.ndarray) -> Exact:
    (a, a_power), (b, b_power) = np.frexp(a), np.frexp(b)
    return _scaled(*_two_product(a, b), a_power + b_power)


def divide(a: np.ndarray, b: np.ndarray) -> Exact:
    (a, a_power), (b, b_power) = np.frexp(a), np.frexp(b)
    near = a / b
    product, product_error = _two_product(near, b)
    error = _finite_or_zero((a - product - product_error) * np.sign(b))
    return _scaled(near, error, a_power - b_power)


def root(a: np.ndarray) -> Exact:
    fraction, power = np.frexp(a)
    scaled = np.ldexp(fraction, power & 1)  # by a power of 4, which leaves the root's digits
    square, square_error = _two_product(np.sqrt(scaled), np.sqrt(scaled))
    return np.sqrt(a), _finite_or_zero(scaled - square - square_error)


def fma(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> Exact:
    if _are_safe(a, b, c):
        return _safe_fma(a, b, c)
    (a, a_power), (b, b_power), (c, c_power) = np.frexp(a), np.frexp(b), np.frexp(c)
    product_power = np.where(a * b == 0, c_power, a_power + b_power)
    power = np.where(c == 0, product_power, np.maximum(product_power, c_power))
    a = np.ldexp(a, np.maximum(product_power - power, _NEGLIGIBLE))
    c = np.ldexp(c, np.maximum(c_power - power, _NEGLIGIBLE))
    return _scaled(*_safe_fma(a, b, c), power)


def _are_safe(*values: np.ndarray) -> bool:
    return all(np.abs(np.frexp(each)[1]).max() <= _SAFE_EXPONENT for each in values)


def _safe_fma(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> Exact:
    product, product_error = _two_product(a, b)
    total, total_error = two_sum(product, c)
    rest = to_odd(*two_sum(total_error, product_error))
    near, error = two_sum(total, rest)
    return np.where(rest == 0, total, near), error


def _scaled(near: np.ndarray, error: np.ndarray, power: np.ndarray) -> Exact:
    """Times 2 to the `power`, which may overflow, or round again to a subnormal."""
    result = np.ldexp(near, power)
    lost = np.where(np.isfinite(near), near - np.ldexp(result, -power), 0.0)
    # What looked like a tie between two subnormals was none if the error points onwards.
    is_past_tie = (np.abs(lost) == np.ldexp(1.0, -1075 - power)) & (lost * np.sign(error) > 0)
    return (
        np.where(is_past_tie, result + np.copysign(5e-324, lost), result),
        np.where(is_past_tie, -lost, np.where(lost == 0, error, lost)),
    )


def _two_product(a: np.ndarray, b: np.ndarray) -> Exact:
    """Dekker's splitting."""
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    return product, _finite_or_zero(error)


def _halves(value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


def _finite_or_zero(value: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(value), value, 0.0)
