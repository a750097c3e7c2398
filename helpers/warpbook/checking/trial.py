"""Host code run on one back end, with each array between guard zones."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warpbook.backend import Array, Backend, Shape
from warpbook.compiler.build import Build
from warpbook.errors import ArgumentError, KernelError, TooLargeError
from warpbook.findings import Finding, Kind
from warpbook.problem.cases import Inputs
from warpbook.problem.garbage import garbage, is_garbage
from warpbook.problem.host import Host
from warpbook.problem.job import Outputs, is_inexact
from warpbook.problem.problem import Problem
from warpbook.problem.user_code import raised
from warpbook.simulator.backend import Simulator
from warpbook.words import listed

_GUARD_ELEMENTS = 256  # a multiple of 256 bytes in any type, so an array stays aligned


def fail(kind: Kind, message: str) -> KernelError:
    return KernelError(message, [Finding(kind, message)])


class GuardedArrays:
    """Each array lies between two stretches of garbage, which a right kernel leaves alone."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._buffers: list[tuple[str, Array, slice]] = []

    def place(self, name: str, values: np.ndarray, shift: int = 0) -> Array:
        inside = slice(_GUARD_ELEMENTS + shift, _GUARD_ELEMENTS + shift + values.size)
        padded = garbage(inside.stop + _GUARD_ELEMENTS, values.dtype)
        padded[inside] = values.ravel()
        buffer = self._backend.xp.asarray(padded)
        self._buffers.append((name, buffer, inside))
        return buffer[inside].reshape(values.shape)

    def place_garbage(self, name: str, shape: Shape, dtype: Any, shift: int = 0) -> Array:
        size = tuple(shape) if isinstance(shape, Sequence) else shape
        array = self.place(name, garbage(size, dtype), shift)
        if isinstance(self._backend, Simulator):
            self._backend.mark_unset(array)
        return array

    def scratch(self, shape: Shape, dtype: Any) -> Array:
        return self.place_garbage("an array from cu.empty", shape, dtype)

    def unwritten(self, array: Array) -> np.ndarray:
        if isinstance(self._backend, Simulator):
            return self._backend.unset_elements(array)
        # A card keeps no record, and a right integer can look like garbage by chance.
        values = self._backend.to_host(array)
        return is_garbage(values) if is_inexact(values.dtype) else np.zeros(values.shape, bool)

    def check_guards(self) -> None:
        for name, buffer, inside in self._buffers:
            guards = {"before": buffer[: inside.start], "after": buffer[inside.stop :]}
            for side, guard in guards.items():
                if not is_garbage(self._backend.to_host(guard)).all():
                    message = f"The kernel wrote to memory just {side} {name}."
                    raise fail(Kind.OUT_OF_BOUNDS, message)


@dataclass(frozen=True)
class Result:
    outputs: Outputs
    unwritten: dict[str, np.ndarray]
    """For each output that started as garbage, the elements that still are."""


class Trial:
    """A problem's file, loaded once. Its __device__ variables last from run to run."""

    def __init__(self, problem: Problem, backend: Backend, builds: Sequence[Build]) -> None:
        self.problem, self.backend = problem, backend
        self._kernels = backend.kernels(builds)

    def run(self, inputs: Inputs, shifts: Mapping[str, int]) -> Result:
        """Raises KernelError where a launch does damage, or cannot be made."""
        arrays, outputs = GuardedArrays(self.backend), self.problem.job.outputs(inputs)
        given = {name: value for name, value in inputs.items() if isinstance(value, np.ndarray)}
        for name, output in outputs.items():
            if output.starts_at_zero:
                given[name] = np.zeros(output.shape, output.dtype)
        placed = {n: arrays.place(n, values, shifts.get(n, 0)) for n, values in given.items()}
        unset = {
            name: arrays.place_garbage(name, output.shape, output.dtype, shifts.get(name, 0))
            for name, output in outputs.items()
            if name not in given
        }
        placed |= unset
        host = Host(self.backend.card.multiprocessors, self._kernels, arrays.scratch)
        self._launch(host, inputs | placed)
        arrays.check_guards()
        for name in given.keys() - outputs.keys():
            if self.backend.to_host(placed[name]).tobytes() != given[name].tobytes():
                raise fail(Kind.WRONG_ANSWER, f"The kernel changed its input, {name}.")
        return Result(
            {name: self.backend.to_host(placed[name]) for name in outputs},
            {name: arrays.unwritten(array) for name, array in unset.items()},
        )

    def _launch(self, host: Host, arguments: Inputs) -> None:
        try:
            inspect.signature(self.problem.launch).bind(host, **arguments)
        except TypeError as error:
            names = listed([f"`{name}`" for name in arguments])
            message = f"The host code is called with `cu`, and then with {names} by name"
            raise fail(Kind.LAUNCH, f"{message}. That does not fit it: {error}.") from None
        try:
            self.problem.launch(host, **arguments)
        except KernelError:
            raise
        except ArgumentError as error:
            raise fail(Kind.LAUNCH, str(error)) from None
        except TooLargeError as error:
            raise fail(Kind.UNSUPPORTED, str(error)) from None
        except Exception as error:
            if type(error).__module__.startswith("cupy"):
                raise  # the card's own errors are explained further out
            raise fail(Kind.LAUNCH, f"The host code {raised(error)}") from None
