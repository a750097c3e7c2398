"""Does a relation hold throughout two pitched matrices?"""

from typing import Any

import numpy as np

from warpbook.course.cases import Case, Inputs, Recipe, size_label
from warpbook.course.jobs.base import Job, Output, Outputs, Rerun, element, poisoned

_RELATIONS = {
    "Equal": (np.equal, 0, "=="),
    "Less": (np.less, 1, "<"),
    "Greater": (np.greater, -1, ">"),
}


def pair(
    shape: tuple[int, int],
    pitches: tuple[int, int],
    *broken: tuple[Any, Any],
    relation: str | None = None,
    **more: Any,
) -> Case:
    """Two matrices between which the relation holds, except at the `broken` places."""
    rows, cols = shape
    _, gap, symbol = _RELATIONS[relation or "Equal"]

    def matrix(pitch: int, is_second: bool) -> Recipe:
        def draw(rng: np.random.Generator) -> np.ndarray:
            whole = poisoned((rows, pitch), np.float32)
            used = whole[:, :cols]
            used[:] = rng.integers(-999, 999, shape) + gap * is_second
            for place in broken if is_second else ():
                used[place] -= gap or 1  # a near miss: equal, where `<` is asked
            return whole

        return draw

    places = " and ".join(f"[{row}, {col}]" for row, col in broken).replace(
        "slice(None, None, None)", ":"
    )
    truth = f"a {symbol} b except at {places}" if broken else f"a {symbol} b throughout"
    label = f"{size_label(rows, cols)} with pitches {pitches[0]} and {pitches[1]}, {truth}"
    if relation:
        more["relation"] = relation
    return Case(label, a=matrix(pitches[0], False), b=matrix(pitches[1], True), cols=cols, **more)


def _holds(inputs: Inputs) -> Any:
    relation, cols = _RELATIONS[inputs.get("relation", "Equal")][0], inputs["cols"]
    return relation(inputs["a"][:, :cols], inputs["b"][:, :cols])


class Compare(Job):
    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        return {"out": Output((1,), np.int32)}

    def expected(self, inputs: Inputs) -> Outputs:
        return {"out": np.array([_holds(inputs).all()], int)}

    def cause(self, inputs: Inputs, got: np.ndarray, want: np.ndarray, rerun: Rerun) -> str:
        if got[0] not in (0, 1):
            return "That is a number of blocks, not a yes or no: the blocks' verdicts were added."
        failing = ~_holds(inputs)
        if failing.sum() == 1:
            place, index = element("a", failing)
            pair = f"{inputs['a'][index]:g} against {inputs['b'][index]:g}"
            return f"The relation fails at {place} ({pair}), and that never reached the result."
        a, b, cols = inputs["a"], inputs["b"], inputs["cols"]
        if failing.any():
            return "The differences cancelled, or were missed. Flags merge with AND, not with ==."
        if inputs.get("relation", "Equal") != "Equal":
            zeros = {"a": np.zeros_like(a), "b": np.zeros_like(b), "relation": "Equal"}
            if self.is_right(inputs, zeros, rerun):
                return (
                    "It works for == only. Check the functor, and that the flags are merged with "
                    "AND and not with the relation: 1 < 1 is false."
                )
        first_row, unpadded = {"a": a[:1], "b": b[:1]}, {"a": a[:, :cols], "b": b[:, :cols]}
        if self.is_right(inputs, first_row, rerun) and self.is_right(inputs, unpadded, rerun):
            return (
                "Row 0 is right, but row 1 starts in the padding. Rows are a pitch apart, "
                "not a width, and each matrix has its own pitch."
            )
        return "Check what *out starts at, and that nothing past `cols` is compared."
