"""The simulator as a back end."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from warpbook.backend import Array, Backend, Card, Kernel, Launch
from warpbook.compiler.build import Build, Target
from warpbook.compiler.signature import Signature
from warpbook.findings import Kind
from warpbook.simulator import memory
from warpbook.simulator.garbage import Garbage
from warpbook.simulator.launch import LoadedBuild, LoadedModule
from warpbook.simulator.search import FULL_SEARCH, Search
from warpbook.simulator.trace import Trace

# Few multiprocessors, so that grid-stride loops make several trips even on small inputs.
SIMULATED_CARD = Card("the simulator", 90, 2, l2_bytes=1 << 20, max_shared_bytes=227 << 10)
SIMULATED_TARGETS = (Target(SIMULATED_CARD.arch), Target(SIMULATED_CARD.arch, debug=True))
_MAX_COOPERATIVE_THREADS = 132 * 2048  # an H100's


class Simulator(Backend):
    xp = np

    def __init__(
        self,
        on_launch: Callable[[Trace], None],
        card: Card = SIMULATED_CARD,
        search: Search = FULL_SEARCH,
    ) -> None:
        self.card = card
        self.on_launch = on_launch
        self.search = search
        self._garbage = Garbage()

    @property
    def targets(self) -> tuple[Target, ...]:
        return Target(self.card.arch), Target(self.card.arch, debug=True)

    def kernels(self, builds: Sequence[Build]) -> dict[str, Kernel]:
        variables: dict[str, np.ndarray] = {}
        optimized, debug = (LoadedBuild(each, variables, self._garbage) for each in builds)
        proven = [warning for warning in builds[0].warnings if warning.kind != Kind.WARNING]
        module = LoadedModule(optimized, debug, proven)
        return {
            name: SimulatedKernel(self, signature, module)
            for name, signature in builds[0].signatures.items()
        }

    def mark_unset(self, array: np.ndarray) -> None:
        """Declare what the array now holds to be garbage, until a kernel writes over it.

        The host's writes are noticed by the bits that change, so fill it with an unlikely value
        first.
        """
        self._garbage.mark(array)

    def unset_elements(self, array: np.ndarray) -> np.ndarray:
        """True for each element that `mark_unset` marked and that nothing has written since."""
        return self._garbage.unset_elements(array)

    def to_host(self, array: Array) -> np.ndarray:
        return np.asarray(array)

    def layout_key(self, array: Array) -> Any:
        return array.shape, array.strides, array.dtype, self.address(array) & 15

    def address(self, array: Array) -> int:
        return memory.offset_in_allocation(array)

    def at_offset(self, buffer: Array, offset: int, shape: tuple[int, ...]) -> Array:
        return buffer[offset:].reshape(shape)

    def stream_key(self) -> Any:
        return threading.get_ident()


class SimulatedKernel(Kernel):
    backend: Simulator

    def __init__(self, backend: Simulator, signature: Signature, module: LoadedModule) -> None:
        super().__init__(backend, signature)
        self._module = module

    def launcher(self, blocks: int, threads: int) -> Callable[[tuple[Any, ...]], None]:
        return lambda args: self(blocks, threads, [memory.with_gaps(each) for each in args])

    def resident_blocks(self, block_threads: int, shared_mem: int = 0) -> int:
        return self.backend.card.multiprocessors * max(1024 // block_threads, 1)

    def run(self, launch: Launch) -> None:
        if launch.cooperative:
            self.require_resident(
                launch, _MAX_COOPERATIVE_THREADS // max(math.prod(launch.block), 64)
            )
        self.backend.on_launch(self.backend.search.run(self._module, self.signature, launch))
