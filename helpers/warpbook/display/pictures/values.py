"""Values as short labels, each in its array's own type."""

import math
import re

import numpy as np

from warpbook.checking.outcome import HostArray
from warpbook.problem.job import widened
from warpbook.simulator.arrays import ArrayInfo, field_at

UNSET = "unset"


def value_label(value: np.generic) -> str:
    """An integer in full if it has up to eight digits, and a float in four to six characters."""
    if value.dtype.kind in "biu":
        whole = int(value.item())
        return str(whole) if abs(whole) < 10**8 else f"~{_float_label(float(whole))}"
    if value.dtype.kind == "c":
        number = complex(value.item())
        sign = "-" if number.imag < 0 else "+"
        return f"{_float_label(number.real)}{sign}{_float_label(abs(number.imag))}i"
    return _float_label(float(value.astype(np.float64)))


def wanted_label(host: HostArray, index: int) -> str:
    """The right value of a wrong element, or how far off it is where the two would read alike."""
    assert host.want is not None
    got, want = host.values.flat[index], host.want.flat[index]
    labels = {re.sub(r"\.0+$", "", value_label(each)) for each in (got, want)}  # 1.00 reads as 1
    if len(labels) == 2:
        return f"≠{value_label(want)}"
    gap = widened(np.array(got)).item() - widened(np.array(want)).item()
    return f"{_float_label(abs(gap))} off"


def _float_label(number: float) -> str:
    if math.isnan(number):
        return "NaN"
    if abs(number) >= 1e6 or 0 < abs(number) < 0.005:
        digits, _, exponent = f"{number:.0e}".partition("e")
        return f"{digits}e{int(exponent)}" if exponent else digits
    if number.is_integer() or abs(number) >= 100:
        return f"{number:.0f}"
    return f"{number:.1f}" if abs(number) >= 10 else f"{number:.2f}"


def cell_label(array: ArrayInfo, cell: int, data: np.ndarray, first_byte: int = 0) -> str:
    """`data` is the array's bytes from `first_byte` on. Nothing, unless it has a whole number."""
    byte = cell * array.cell_size
    within = byte % array.dtype.itemsize
    _, dtype, start = field_at(array.dtype, within)
    bits = data[max(byte - first_byte, 0) :][: dtype.itemsize]
    is_number = dtype.names is None and dtype != np.dtype(f"V{dtype.itemsize}")
    if not (is_number and start == within and byte >= first_byte and bits.size == dtype.itemsize):
        return ""
    return value_label(np.frombuffer(bits.tobytes(), dtype)[0])
