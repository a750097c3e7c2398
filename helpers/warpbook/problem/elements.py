"""Elements of an array, in words."""

from typing import Any

import numpy as np

from warpbook.words import listed

_MOST_SPANS = 4


def spans(indexes: np.ndarray) -> str:
    """Ascending indexes, such as "3, 8 to 15 and 31"."""
    runs = np.split(indexes, np.flatnonzero(np.diff(indexes) != 1)[:_MOST_SPANS] + 1)
    words = [f"{run[0]:,}" if run.size == 1 else f"{run[0]:,} to {run[-1]:,}" for run in runs]
    if len(words) > _MOST_SPANS:
        words[-1] = f"{runs[-1].size:,} more"
    return listed(words)


def numbered(noun: str, chosen: Any) -> str:
    """Such as "row 3" or "rows 0 to 2"."""
    indexes = np.flatnonzero(chosen)
    return f"{noun} {spans(indexes)}" if indexes.size == 1 else f"{noun}s {spans(indexes)}"


def region(chosen: np.ndarray) -> str:
    if chosen.all():
        return "all of them"
    if chosen.ndim == 1:
        return numbered("element", chosen)
    if chosen.ndim > 2:
        axes = range(chosen.ndim)
        along = (chosen.any(tuple(other for other in axes if other != axis)) for axis in axes)
        return f"within [{'; '.join(spans(np.flatnonzero(each)) for each in along)}]"
    rows, cols = chosen.any(axis=1), chosen.any(axis=0)
    in_rows, in_cols = numbered("row", rows), numbered("column", cols)
    if chosen[rows].all():
        return in_rows
    return in_cols if chosen[:, cols].all() else f"within {in_rows}, {in_cols}"


def first(chosen: np.ndarray) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(chosen.argmax(), chosen.shape)))


def element(name: str, index: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, index))}]"


def number(value: Any) -> str:
    """With enough digits to tell two neighbouring values of its type apart."""
    return str(value).removesuffix(".0")
