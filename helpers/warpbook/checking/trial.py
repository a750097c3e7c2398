"""One case on one back end: guarded arrays in, the host code run, the outputs judged."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from warpbook.backend import Array, Backend, Kernel, Shape
from warpbook.course.cases import Case, Inputs
from warpbook.course.host import Host
from warpbook.course.jobs.base import Outputs, is_poison, poisoned
from warpbook.course.puzzle import Launcher, Puzzle
from warpbook.errors import ArgumentError, KernelError, TooLargeError
from warpbook.findings import Finding, Kind

_GUARD_BYTES = 1024


def fail(kind: Kind, message: str) -> KernelError:
    return KernelError(message, [Finding(kind, message)])


class GuardedArrays:
    """Each array lies between two stretches of poison, which a right kernel leaves alone."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._buffers: list[tuple[str, Array, slice]] = []

    def place(self, name: str, values: np.ndarray, shift: int = 0) -> Array:
        guard = _GUARD_BYTES // values.itemsize
        inside = slice(guard + shift, guard + shift + values.size)
        padded = poisoned(inside.stop + guard, values.dtype).copy()
        padded[inside] = values.ravel()
        buffer = self._backend.xp.asarray(padded)
        self._buffers.append((name, buffer, inside))
        return buffer[inside].reshape(values.shape)

    def scratch(self, shape: Shape, dtype: Any) -> Array:
        return self.place("an array from cu.empty", poisoned(shape, dtype))

    def check_guards(self) -> None:
        for name, buffer, inside in self._buffers:
            for side, guard in (
                ("before", buffer[: inside.start]),
                ("after", buffer[inside.stop :]),
            ):
                if not is_poison(self._backend.to_host(guard)).all():
                    raise fail(
                        Kind.OUT_OF_BOUNDS, f"The kernel wrote to memory just {side} {name}."
                    )


@dataclass(frozen=True)
class Trial:
    puzzle: Puzzle
    launch: Launcher
    case: Case
    seed: int

    def run(self, backend: Backend, kernels: Mapping[str, Kernel], inputs: Inputs) -> Outputs:
        """Raises KernelError where the launch does damage, or cannot be made."""
        arrays, shifts = GuardedArrays(backend), self.case.shifts
        outputs = {
            name: (np.zeros if each.starts_at_zero else poisoned)(each.shape, each.dtype)
            for name, each in self.puzzle.job.outputs(inputs).items()
        }
        placed = {
            name: arrays.place(name, value, shifts.get(name, 0))
            for name, value in (outputs | inputs).items()
            if isinstance(value, np.ndarray)
        }
        self._launch(Host(backend, kernels, arrays.scratch), inputs | placed)
        arrays.check_guards()
        for name in placed.keys() - outputs.keys():
            if backend.to_host(placed[name]).tobytes() != inputs[name].tobytes():
                raise fail(Kind.WRONG_ANSWER, f"The kernel changed its input, {name}.")
        return {name: backend.to_host(placed[name]) for name in outputs}

    def judge(
        self, inputs: Inputs, outputs: Outputs, backend: Backend, kernels: Mapping[str, Kernel]
    ) -> None:
        """Raises KernelError for wrong outputs. May run the kernel again, to find the cause."""

        def rerun(changes: Inputs) -> Outputs:
            return self.run(backend, kernels, inputs | changes)

        if message := self.puzzle.job.judge(inputs, outputs, rerun):
            raise fail(Kind.WRONG_ANSWER, message)

    def repeat(
        self, inputs: Inputs, first: Outputs, backend: Backend, kernels: Mapping[str, Kernel]
    ) -> None:
        if self.puzzle.repeats:
            again = self.run(backend, kernels, inputs)
            if any(again[name].tobytes() != first[name].tobytes() for name in first):
                raise fail(
                    Kind.WRONG_ANSWER,
                    "The first launch is right, but a second one gives other bits. Does each "
                    "launch leave its counter at 0, and add in a fixed order?",
                )

    def _launch(self, host: Host, arguments: Inputs) -> None:
        is_learners = self.launch is not self.puzzle.launch and self.puzzle.host_is_puzzle
        try:
            self.launch(host, **arguments)
        except KernelError:
            raise
        except (ArgumentError, TooLargeError) as error:
            advice = "" if is_learners else " Keep the kernel's parameters as the starter has them."
            raise fail(Kind.LAUNCH, f"{error}{advice}") from None
        except Exception as error:
            if type(error).__module__.startswith("cupy"):
                raise
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.name == getattr(self.launch, "__name__", "")]
            where = f", at `{own[-1].line}`" if own and own[-1].line else ""
            raise fail(Kind.LAUNCH, f"The host code raised {error!r}{where}.") from None
