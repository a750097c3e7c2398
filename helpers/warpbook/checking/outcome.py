"""What a run left in the host's arrays, beside what it should have left."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from warpbook.checking.simulated import Simulation
from warpbook.checking.trial import Result
from warpbook.problem.cases import Inputs
from warpbook.problem.garbage import is_garbage
from warpbook.problem.host import Host
from warpbook.problem.job import is_inexact
from warpbook.simulator.memory import host_address


@dataclass(frozen=True)
class HostArray:
    """An input or an output. The masks have its shape."""

    name: str
    address: int
    """The identity of a use that begins at its first element."""
    values: np.ndarray
    """As the run left them."""
    want: np.ndarray | None
    """None for an input, and where a fault stopped the run."""
    wrong: np.ndarray
    unwritten: np.ndarray
    """Nowhere, if a fault stopped the run."""
    unset: np.ndarray
    """What was still without a value when the run ended or stopped."""
    padding: np.ndarray
    is_unchanged: bool
    """An input that is as it began."""

    @property
    def is_wrong(self) -> bool:
        return bool(self.wrong.any() or self.unwritten.any())


class KeptSimulation(Simulation):
    """Keeps the arrays of its last run."""

    def run(self, inputs: Inputs, shifts: Mapping[str, int]) -> Result:
        self._inputs = inputs
        self._arguments: Inputs = {}
        self._result: Result | None = None
        self._result = super().run(inputs, shifts)
        return self._result

    def _launch(self, host: Host, arguments: Inputs) -> None:
        self._arguments = arguments
        super()._launch(host, arguments)

    def arrays(self) -> list[HostArray]:
        with np.errstate(all="ignore"):
            expected = self.problem.job.expected(self._inputs) if self._result else {}
            return [
                self._described(name, values, expected.get(name))
                for name, values in self._arguments.items()
                if isinstance(values, np.ndarray)
            ]

    def _described(self, name: str, values: np.ndarray, want: np.ndarray | None) -> HostArray:
        wrong = unwritten = padding = np.zeros(values.shape, bool)
        if name in self._inputs and is_inexact(values.dtype):
            padding = is_garbage(self._inputs[name])
        if self._result and want is not None:
            unwritten = self._result.unwritten.get(name, unwritten)
            wrong = self.problem.job.wrong(name, self._inputs, values, want) & ~unwritten
            want = want.astype(values.dtype)
        is_unchanged = name in self._inputs and values.tobytes() == self._inputs[name].tobytes()
        address = host_address(values)
        unset = self.simulator.unset_elements(values)
        return HostArray(
            name, address, values, want, wrong, unwritten, unset, padding, is_unchanged
        )
