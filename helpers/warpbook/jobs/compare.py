"""Does a relation hold throughout two pitched matrices?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from warpbook.backend import ceil_div
from warpbook.problem.cases import Case, Inputs
from warpbook.problem.elements import element, first
from warpbook.problem.garbage import garbage
from warpbook.problem.job import Job, Mismatch, Output, Outputs, Tile
from warpbook.words import listed

Place = tuple[int, int]
Pair = tuple[float, float]

_PITCH_STEP = 4
_FEW_THREADS = 12
_NEXT = float(np.nextafter(np.float32(1.5), np.float32(2)))
# Each is tried under each relation, and each relation holds for some of them.
_PAIRS: list[Pair] = [
    *[(1.5, 1.5), (1.5, _NEXT), (_NEXT, 1.5), (1, 9), (9, 1), (-2, 2), (2, -2), (-3, -2), (-2, -3)],
    *[(1e-30, 2e-30), (2e-30, 1e-30), (-0.0, 0.0), (0.0, -0.0), (np.inf, np.inf)],
    *[(np.nan, np.nan), (np.nan, 1), (1, np.nan)],
]


@dataclass(frozen=True)
class _Relation:
    holds: np.ufunc
    symbol: str
    gap: int
    """b - a where it holds."""


_RELATIONS = {
    "Equal": _Relation(np.equal, "==", 0),
    "Less": _Relation(np.less, "<", 1),
    "Greater": _Relation(np.greater, ">", -1),
}


def _relation(arguments: Mapping[str, Any]) -> _Relation:
    return _RELATIONS[arguments.get("relation", "Equal")]


def _holds(inputs: Inputs) -> Any:
    cols = inputs["cols"]
    return _relation(inputs).holds(inputs["a"][:, :cols], inputs["b"][:, :cols])


def _matrices(rng: np.random.Generator, case: Case, pitches: tuple[int, int]) -> Inputs:
    """The relation holds throughout, and the padding is garbage."""
    rows, cols = case.shape
    a, b = (garbage((rows, pitch), np.float32) for pitch in pitches)
    a[:, :cols] = rng.integers(-999, 999, case.shape)
    b[:, :cols] = a[:, :cols] + _relation(case.setting).gap
    return {"a": a, "b": b, "cols": cols}


def pair(shape: Place, pitches: tuple[int, int], *broken: Place, **setting: Any) -> Case:
    """Two matrices between which the relation holds, except at the `broken` places."""
    case = _broken(Case(shape, setting=setting), broken, pitches)
    return replace(case, about=f"with pitches {pitches[0]} and {pitches[1]}, {case.about}")


def _usual_pitches(cols: int) -> tuple[int, int]:
    """Every row starts on a multiple of 16 bytes."""
    whole = ceil_div(cols, _PITCH_STEP) * _PITCH_STEP
    return whole + 2 * _PITCH_STEP, whole + _PITCH_STEP


def _broken(like: Case, places: Sequence[Place], pitches: tuple[int, int] | None = None) -> Case:
    relation = _relation(like.setting)

    def draw(rng: np.random.Generator) -> Inputs:
        inputs = _matrices(rng, like, pitches or _usual_pitches(like.shape[1]))
        for place in places:
            inputs["b"][place] -= relation.gap or 1
        return inputs

    where = listed([element("", place) for place in places])
    truth = f"except at {where}" if places else "throughout"
    return replace(like, about=f"a {relation.symbol} b {truth}", data=draw)


def _with_values(like: Case, values: Mapping[Place, Pair], about: str) -> Case:
    def draw(rng: np.random.Generator) -> Inputs:
        inputs = _matrices(rng, like, _usual_pitches(like.shape[1]))
        for place, (left, right) in values.items():
            inputs["a"][place], inputs["b"][place] = left, right
        return inputs

    return replace(like, about=about, data=draw)


class Compare(Job):
    def __init__(self, *, in_packs: bool = False) -> None:
        """With `in_packs`, whole packs and a row's last elements go through different code."""
        self._in_packs = in_packs

    def typical(self, rng: np.random.Generator, case: Case) -> Inputs:
        return _matrices(rng, case, _usual_pitches(case.shape[1]))

    def hard_cases(self, like: Case) -> Sequence[Case]:
        relation, small = _relation(like.setting), replace(like, shape=(2, 7))
        places = [(1, 2), (1, 6)] if self._in_packs else [(1, 2)]
        cases = []
        for place in places:
            for left, right in _PAIRS:
                about = (
                    f"{element('a', place)} = {left:.9g} and {element('b', place)} = {right:.9g}"
                )
                about += f", and a {relation.symbol} b elsewhere"
                cases.append(_with_values(small, {place: (left, right)}, about))
        return cases

    def extreme_cases(self, like: Case, tile: Tile) -> Sequence[Case]:
        rows, cols = like.shape
        edges = [(rows - 1, cols - 1), (0, 0), (rows // 2, cols // 2), (0, cols - 1), (rows - 1, 0)]
        edges += [(rows - 1, cols - back) for back in (2, 3, 4)]
        count = math.prod(tile)
        ranks = [*range(1, 4), *(1 << power for power in range(2, 10)), count - 1, count // 2 - 1]
        places = dict.fromkeys([*edges, *_places(like, tile, ranks)])
        # Two differences that meet in one thread, at each end of the tree, and between blocks.
        twins = [_places(like, tile, [0, rank]) for rank in (1, count // 2)]
        twins.append([(0, 0), (rows - 1, cols - 1)])
        return [_broken(like, each) for each in (*([place] for place in places), *twins)]

    def covering_cases(self, like: Case, tile: Tile) -> Sequence[Case]:
        count = math.prod(tile)
        if count <= _FEW_THREADS:
            ranks = list(range(count))
        else:  # the last, and the odd one out at each level of a tree
            levels = (count >> shift for shift in range(1, count.bit_length() - 1))
            ranks = [count - 1, *(size - 1 for size in levels if size % 2)]
        return [like, *(_broken(like, [place]) for place in _places(like, tile, ranks))]

    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        return {"out": Output((1,), np.int32)}

    def expected(self, inputs: Inputs) -> Outputs:
        return {"out": np.array([_holds(inputs).all()], np.int32)}

    def cause(self, mismatch: Mismatch) -> str:
        if mismatch.got[0] not in (0, 1):
            return _why_no_verdict(mismatch)
        failing = ~_holds(mismatch.inputs)
        return _why_missed(mismatch, failing) if failing.any() else _why_refused(mismatch)


def _places(like: Case, tile: Tile, ranks: Sequence[int]) -> list[Place]:
    """The elements of the first tile that have these numbers, row by row."""
    places = (divmod(rank, tile[1]) for rank in ranks if rank < math.prod(tile))
    return [place for place in places if place[0] < like.shape[0] and place[1] < like.shape[1]]


def _why_no_verdict(mismatch: Mismatch) -> str:
    b = mismatch.inputs["b"].copy()
    b[0, 0] = np.nan
    if mismatch.got[0] > 1 and mismatch.rerun(b=b)[0] == mismatch.got[0] - 1:
        return (
            "One more difference lowers it by 1. It is a count, such as the number of blocks, and "
            "not a yes or no: verdicts were added."
        )
    return "It is neither 0 nor 1."


def _only(mismatch: Mismatch, failing: np.ndarray) -> Inputs:
    """The inputs with the relation mended everywhere but at the first failing place."""
    a, b, cols = mismatch.inputs["a"].copy(), mismatch.inputs["b"].copy(), mismatch.inputs["cols"]
    others = failing.copy()
    others[first(failing)] = False
    a[:, :cols][others], b[:, :cols][others] = 0, _relation(mismatch.inputs).gap
    return {"a": a, "b": b}


def _why_missed(mismatch: Mismatch, failing: np.ndarray) -> str:
    if failing.sum() > 1 and mismatch.is_right_with(**_only(mismatch, failing)):
        return "One of the differences alone is found. Together they cancel, which AND never does."
    inputs, place = mismatch.inputs | _only(mismatch, failing), first(failing)
    left, right = inputs["a"][place], inputs["b"][place]
    claim = f"{left:.9g} {_relation(inputs).symbol} {right:.9g}"
    for other in ((1, 9), (9, 1), (5, 5)):
        inputs["a"][place], inputs["b"][place] = other
        if not _holds(inputs)[place] and mismatch.is_right_with(**inputs):
            return f"Other values in that place are found, so {claim} was taken to be true."
    return f"Whatever {element('a', place)} and its twin hold, it never reached the result."


def _why_refused(mismatch: Mismatch) -> str:
    inputs = mismatch.inputs
    a, b, cols, relation = inputs["a"], inputs["b"], inputs["cols"], _relation(inputs)
    plain_a, plain_b = a.copy(), b.copy()
    plain_a[:, :cols], plain_b[:, :cols] = 1, 1 + relation.gap
    plain = {"a": plain_a, "b": plain_b}
    no_garbage = {"a": np.full_like(a, 1), "b": np.full_like(b, 1 + relation.gap)}
    if mismatch.is_right_with(**no_garbage):
        if mismatch.is_right_with(**plain):
            return f"With a all 1 and b all {1 + relation.gap}, it is right."
        if mismatch.is_right_with(a=a[:1], b=b[:1]):
            return (
                "Row 0 is right, but a later row is read from the padding. Rows are a pitch "
                "apart, not a width, and each matrix has its own pitch."
            )
        return "It is right when the padding agrees too, so something past `cols` is compared."
    if relation.gap and mismatch.is_right_with(a=plain_a, b=plain_a, relation="Equal"):
        lone = {"a": plain_a[:1], "b": plain_b[:1], "cols": 1, "threads": (1, 1)}
        if mismatch.is_right_with(**lone):
            return (
                "It works for == only, or with one thread. The relation is right on two elements, "
                "and lost where the flags meet: they merge with AND, whatever the relation."
            )
        return f"It works for ==, but it takes 1 {relation.symbol} {1 + relation.gap} to be false."
    return ""
