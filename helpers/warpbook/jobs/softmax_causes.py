"""Why a softmax is wrong. Each test reruns the kernel on an input that tells two faults apart."""

from collections.abc import Callable
from typing import Any

import numpy as np

from warpbook.jobs.lines import lines_of
from warpbook.problem.job import Mismatch

_FAR = 1000.0
_PEAK = 30.0  # exp(-30) is nothing beside 1
_LONG = 4096
_SMALL_TERM = -8.0  # 1 + exp(-8) rounds to 1 in fp16 and in bf16

_RESCALE = "Sums taken against different maxima must be rescaled, by exp(own max - max), to meet."


def of_softmax(mismatch: Mismatch) -> str:
    if np.isnan(mismatch.want[mismatch.wrong]).all():
        return ""  # the case's label says all that is known
    tests = (
        _ignores_its_input,
        _depends_on_offset,
        _loses_small_terms,
        _miscounts,
        _mixes_maxima,
        _sum_only,
    )
    return next(filter(None, (test(mismatch) for test in tests)), "")


def of_loss(mismatch: Mismatch) -> str:
    x = mismatch.inputs["x"]
    if not np.isfinite(mismatch.want[mismatch.wrong]).all():
        return ""
    best = x.argmax(axis=1).astype(np.int32)
    if np.isposinf(mismatch.got).any() and mismatch.is_right_with(labels=best):
        return (
            "With the label on the largest value, the loss is right. Here the label's "
            "probability is too small for a float: work with logarithms to the end."
        )
    if offset := _depends_on_offset(mismatch):
        return offset
    terms = np.exp(mismatch.rerun(x=np.zeros_like(x)).astype(np.float64))[0]
    if not mismatch.is_right_with(x=np.zeros_like(x)):
        return _counted(x.shape[1], terms)
    return _unscaled(mismatch, lambda peaked, place: np.exp(_loss_at(mismatch, peaked, place)))


def _loss_at(mismatch: Mismatch, x: np.ndarray, place: int) -> float:
    return float(mismatch.rerun(x=x, labels=np.full(len(x), place, np.int32))[0])


def _lines(mismatch: Mismatch, array: np.ndarray) -> np.ndarray:
    return lines_of(array, mismatch.job.axis)


def _filled(mismatch: Mismatch, value: float) -> np.ndarray:
    x: np.ndarray = mismatch.inputs["x"]
    return np.full_like(x, value)


def _ignores_its_input(mismatch: Mismatch) -> str:
    rng, x = np.random.default_rng(0), mismatch.inputs["x"]
    if _lines(mismatch, x).shape[1] == 1 and not np.array_equal(mismatch.got, x):
        return ""
    other = rng.standard_normal(x.shape).astype(x.dtype)
    again = mismatch.rerun(x=other)
    if np.array_equal(again, other):
        return "out is a copy of x: the values were stored without being changed."
    if not again.any() and not mismatch.got.any():
        return "Every output is 0, for other inputs too."
    if (again == again.flat[0]).all() and np.array_equal(again, mismatch.got):
        return "Every output is the same, whatever the input."
    return ""


def _depends_on_offset(mismatch: Mismatch) -> str:
    """Adding one number to a whole line must change nothing."""
    x = mismatch.inputs["x"]
    if not mismatch.is_right_with(x=x - x.max(mismatch.job.axis, keepdims=True)):
        return ""
    seen = "Shifted so that its largest value is 0, the same input comes out right"
    above, below = (mismatch.is_right_with(x=_filled(mismatch, far)) for far in (_FAR, -_FAR))
    if not above:
        return (
            f"{seen}, and values of 1000 do not. The max must be subtracted in every "
            "exponential, and from the value itself: expf overflows above 88.7."
        )
    largest = float(x[np.isfinite(x)].max())
    if not below or (largest < 0 and mismatch.is_right_with(x=_filled(mismatch, -largest))):
        return (
            f"{seen}, and so do values as far above 0. Far below 0, the max that is used is not "
            "the largest value: it must start below every float."
        )
    return f"{seen}."


def _miscounts(mismatch: Mismatch) -> str:
    zeros = _filled(mismatch, 0)
    if mismatch.is_right_with(x=zeros):
        return ""
    outputs = _lines(mismatch, mismatch.rerun(x=zeros)).astype(np.float64)
    length = outputs.shape[1]
    line = outputs[np.nan_to_num(abs(outputs * length - 1), nan=np.inf).max(axis=1).argmax()]
    if np.isnan(line).any():
        return ""
    if (line == line[0]).all():
        return _counted(length, 1 / line[0])
    return f"With {length:,} equal inputs, the outputs are not all the same."


def _counted(length: int, terms: float) -> str:
    if not np.isfinite(terms):
        return ""
    return f"With {length:,} inputs of 0, the sum of exponentials is {terms:.5g}, not {length:,}."


def _loses_small_terms(mismatch: Mismatch) -> str:
    """Terms that are too small to change a 16-bit 1 count only if they come before it."""
    x = mismatch.inputs["x"]
    if x.itemsize > 2:
        return ""
    small = np.full((1, _LONG), _SMALL_TERM, x.dtype)
    right = 1 + (_LONG - 1) * np.exp(float(small[0, 0]))
    few_threads = {"threads": 32} if "threads" in mismatch.inputs else {}
    sums = []
    for place in (0, -1):
        row = small.copy()
        row[0, place] = 0
        sums.append(1 / float(mismatch.rerun(x=row, **few_threads)[0, place]))
    if not (0.8 * right < sums[0] < 0.99 * right and right - sums[0] > 1.5 * abs(right - sums[1])):
        return ""
    return (
        f"In a long row of small terms and one large one, the sum is {sums[0]:.4g} when the large "
        f"one comes first and {sums[1]:.4g} when it comes last; {right:.4g} is right. Small terms "
        "are rounded away once the sum is large, so the error grows with length. Sum in float."
    )


def _peaked(mismatch: Mismatch, place: int) -> np.ndarray:
    x = _filled(mismatch, 0)
    _lines(mismatch, x)[:, place] = _PEAK
    return x


def _places(mismatch: Mismatch) -> list[int]:
    lines = _lines(mismatch, mismatch.inputs["x"])
    wrong = mismatch.wrong.any(mismatch.job.axis) if mismatch.wrong.ndim > 1 else mismatch.wrong
    line = lines[wrong.argmax() if len(lines) > 1 else 0]
    return list(dict.fromkeys([int(np.nanargmax(line)), line.size - 1, 0]))


def _mixes_maxima(mismatch: Mismatch) -> str:
    def outputs(peaked: np.ndarray) -> Any:
        return _lines(mismatch, mismatch.rerun(x=peaked))[0].astype(np.float64)

    for place in _places(mismatch):
        got = outputs(_peaked(mismatch, place))
        as_large = np.isclose(got, got[place], 1e-2, 0).sum() - 1
        if as_large and got[place] > 0:
            return (
                f"With one 30 among zeros, {as_large:,} of the zeros come out as large as the 30. "
                "They were measured against a smaller max than the largest of all, and not "
                "rescaled to it."
            )
    unscaled = _unscaled(mismatch, lambda peaked, place: 1 / outputs(peaked)[place])
    return unscaled or _misses_the_max(mismatch)


def _unscaled(mismatch: Mismatch, divisor: Callable[[np.ndarray, int], float]) -> str:
    """With one peak the sum is 1. A whole number above that counts zeros as if they were it."""
    for place in _places(mismatch):
        total = divisor(_peaked(mismatch, place), place)
        if 1.5 < total < 1e6 and abs(total - round(total)) < 1e-2:
            return (
                f"Equal inputs come out right. With one 30 among zeros, the sum should be 1 and "
                f"is {round(total):,}: zeros count as if they were the max. {_RESCALE}"
            )
    return ""


def _misses_the_max(mismatch: Mismatch) -> str:
    place = _places(mismatch)[0]
    x = _peaked(mismatch, place)
    if np.isfinite(mismatch.got.astype(np.float64)).all() or not mismatch.is_right_with(x=x):
        return ""
    if mismatch.is_right_with(x=x * x.dtype.type(10)):
        return ""
    return (
        f"A 30 among zeros at position {place:,} comes out right, and a 300 overflows: the max "
        "that is subtracted from it leaves that position out."
    )


def _sum_only(mismatch: Mismatch) -> str:
    got, want = (
        _lines(mismatch, each).astype(np.float64) for each in (mismatch.got, mismatch.want)
    )
    row = _lines(mismatch, mismatch.wrong).any(axis=1).argmax()
    total = got[row].sum()
    is_scaled = np.allclose(got[row], total * want[row], 1e-2, 2.0**-125)
    if want.shape[1] > 1 and total > 0 and abs(total - 1) > 1e-5 and is_scaled:
        return f"The outputs are in the right proportions, but they sum to {total:.6g} and not 1."
    return ""
