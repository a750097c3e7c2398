"""Test inputs. An array is given as a recipe, and drawn afresh for every version of a file."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from warpbook.dtypes import dtype_of

Inputs = dict[str, Any]
Recipe = Callable[[np.random.Generator], np.ndarray]


class Case:
    def __init__(self, label: str, shifts: Mapping[str, int] | None = None, **inputs: Any) -> None:
        """`inputs` go to the host code by name. `shifts` moves arrays off their alignment."""
        threads = inputs.get("threads")
        if isinstance(threads, tuple):
            shape = f" {threads[0]} threads wide and {threads[1]} high"
        else:
            shape = f" of {threads} threads" if threads else ""
        blocks = inputs.get("blocks")
        grid = "blocks" if blocks is None else f"{blocks} block{'s' * (blocks > 1)}"
        self.label = f"{label}, in {grid}{shape}" if threads or blocks else label
        self.shifts = dict(shifts or {})
        self._inputs = inputs

    def draw(self, seed: int) -> Inputs:
        # Every array gets the same stream, so that two recipes can agree on their values.
        return {
            name: value(np.random.default_rng(seed)) if callable(value) else value
            for name, value in self._inputs.items()
        }


def size_label(*shape: int) -> str:
    if len(shape) > 1:
        return f"{' x '.join(f'{n:,}' for n in shape)} elements"
    return f"{shape[0]:,} element{'s' * (shape[0] != 1)}"


def fixed(values: Any, dtype: Any = np.float32) -> Recipe:
    return lambda rng: np.array(values, dtype)


def normal(*shape: int, scale: float = 1.0, mean: float = 0.0, dtype: Any = np.float32) -> Recipe:
    return lambda rng: (rng.standard_normal(shape, np.float32) * scale + mean).astype(
        dtype_of(dtype)
    )


def whole(*shape: int) -> Recipe:
    """Small whole numbers, none of them 0. Their sum is exact in any order."""

    def draw(rng: np.random.Generator) -> np.ndarray:
        # A long sum stays under 2^24 only if its terms have both signs.
        choices = [1, 2, 3, 4, 5, 6, 7] if np.prod(shape) < 1 << 20 else [-3, -2, -1, 1, 2, 3]
        return rng.choice(np.array(choices, np.float32), shape)

    return draw


def digits(*shape: int) -> Recipe:
    """3, 1, 4, 1, 5 and so on, as in the lessons' hand traces."""
    return fixed(np.resize([*map(int, "31415926535897932384626433832795")], shape))


def edited(recipe: Recipe, *changes: tuple[Any, float]) -> Recipe:
    def draw(rng: np.random.Generator) -> np.ndarray:
        array = recipe(rng)
        for place, value in changes:
            array[place] = value
        return array

    return draw


def one(recipe: Callable[..., Recipe], shape: int | tuple[int, ...], **more: Any) -> Case:
    """A case whose `x` has that shape."""
    sizes = shape if isinstance(shape, tuple) else (shape,)
    return Case(size_label(*sizes), x=recipe(*sizes), **more)


def pictured(shape: int | tuple[int, ...], **more: Any) -> Case:
    """A case to draw. Its numbers are easy to follow, and stay the same from edit to edit."""
    sizes = shape if isinstance(shape, tuple) else (shape,)
    return Case(f"{' x '.join(map(str, sizes))} small numbers", x=digits(*sizes), **more)


def sized(recipe: Callable[..., Recipe], *shapes: int | tuple[int, ...], **more: Any) -> list[Case]:
    return [one(recipe, shape, **more) for shape in shapes]
