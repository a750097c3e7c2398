"""The simulator as a back end."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from warpbook.backend import Array, Backend, Card, Kernel, Launch
from warpbook.compiler.build import Build, Target
from warpbook.compiler.resources import Resources
from warpbook.compiler.signature import Signature
from warpbook.compiler.variables import Declared
from warpbook.errors import ArgumentError
from warpbook.findings import Kind
from warpbook.occupancy import Occupancy, occupancy
from warpbook.simulator import memory
from warpbook.simulator.file_variables import FileVariables
from warpbook.simulator.garbage import Garbage
from warpbook.simulator.launch import LoadedBuild, LoadedModule
from warpbook.simulator.search import FULL_SEARCH, Search
from warpbook.simulator.trace import Trace

# Few multiprocessors, so that grid-stride loops make several trips even on small inputs.
SIMULATED_CARD = Card("the simulator", 90, 2, l2_bytes=1 << 20, max_shared_bytes=227 << 10)
SIMULATED_TARGETS = (Target(SIMULATED_CARD.arch), Target(SIMULATED_CARD.arch, debug=True))
_H100_MULTIPROCESSORS = 132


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
        variables = FileVariables(builds[1])
        optimized, debug = (LoadedBuild(each, variables, self._garbage) for each in builds)
        proven = [warning for warning in builds[0].warnings if warning.kind != Kind.WARNING]
        module = LoadedModule(optimized, debug, proven)
        return {
            name: SimulatedKernel(self, signature, builds[0].resources[name], module, variables)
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
        return type(array), array.shape, array.strides, array.dtype, self.address(array) & 15

    def address(self, array: Array) -> int:
        return memory.offset_in_allocation(array)

    def at_offset(self, buffer: Array, offset: int, shape: tuple[int, ...]) -> Array:
        return buffer[offset:].reshape(shape)

    def stream_key(self) -> Any:
        return threading.get_ident()


class SimulatedKernel(Kernel):
    """It is launched or refused as on an H100, whichever card the launches are planned for."""

    backend: Simulator

    def __init__(
        self,
        backend: Simulator,
        signature: Signature,
        resources: Resources,
        module: LoadedModule,
        variables: FileVariables,
    ) -> None:
        super().__init__(backend, signature)
        self._resources = resources
        self._module = module
        self._variables = variables

    def launcher(self, blocks: int, threads: int) -> Callable[[tuple[Any, ...]], None]:
        return lambda args: self(blocks, threads, [memory.with_gaps(each) for each in args])

    def resident_blocks(self, block_threads: int, shared_mem: int = 0) -> int:
        self.require_block(block_threads, shared_mem)
        return _H100_MULTIPROCESSORS * self._occupancy(block_threads, shared_mem).blocks

    def declared_variables(self) -> list[Declared]:
        return self._variables.declared

    def variable_array(self, declared: Declared) -> np.ndarray:
        return self._variables.hand_out(declared, self._module.debug.program)

    def run(self, launch: Launch) -> None:
        threads = math.prod(launch.block)
        if refusal := self._occupancy(threads, launch.shared_mem).refusal:
            raise ArgumentError(f"An H100 would refuse to launch {self.signature.name}. {refusal}")
        if launch.cooperative:
            self.require_resident(launch, self.resident_blocks(threads, launch.shared_mem))
        self.backend.on_launch(self.backend.search.run(self._module, self.signature, launch))

    def _occupancy(self, block_threads: int, shared_mem: int) -> Occupancy:
        return occupancy(
            block_threads=block_threads,
            registers=self._resources.registers,
            shared_bytes=self._resources.shared_bytes + shared_mem,
        )
