"""The state of one launch: its memory, its findings, and the batch of blocks now running."""

import re
from collections.abc import Sequence

import numpy as np

from warpbook.findings import Finding, Spot
from warpbook.simulator import memory
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.group import TAG
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.base import Observer, Tagger
from warpbook.simulator.parser import parse_constant
from warpbook.simulator.program import Frame, Program
from warpbook.simulator.ptx import BITS, Instruction, UnsupportedError, Variable

MAX_FINDINGS = 20
_MAX_FAULTY_ACCESSES = 200


class StopError(Exception):
    """The launch cannot go on. The reason is among the findings."""


class Machine:
    def __init__(
        self,
        program: Program,
        symbol: str,
        geometry: Geometry,
        shared_mem: int,
        cooperative: bool,
        variables: dict[int, Region],
    ) -> None:
        """`variables` holds the module's __device__ variables, which outlast a launch."""
        self.program = program
        self.geometry = geometry
        self.shared_mem = shared_mem
        self.cooperative = cooperative
        self.variables = variables
        self.arguments: dict[int, Region] = {}
        self.parameters: dict[str, np.ndarray] = {}
        self.observers: list[Observer] = []
        self.tagger = Tagger()
        self.findings: dict[tuple[str, tuple[int, ...]], Finding] = {}
        self.printed: list[str] = []
        self.printed_size = 0
        self.wanted_grid_workspace = False
        self.polls = 0
        """Loads and atomics that may be waiting for another thread, since the last pause."""
        self.kernel_frame = self.frame = Frame(program.graph(symbol))
        self.instruction = Instruction("entry")
        self._faulty_accesses = 0

    def begin_batch(self, first_block: int, blocks: int) -> None:
        geometry = self.geometry
        self.first_block, self.blocks = first_block, blocks
        self.first_thread = first_block * geometry.block_slots
        self.slots = blocks * geometry.block_slots
        self.alive = np.tile(np.arange(geometry.block_slots) < geometry.block_threads, blocks)
        self.running = np.flatnonzero(self.alive)
        self.register_file = dict(self.parameters)
        self.no_tag = np.zeros(1, self.tagger.dtype)
        self.tagged = False
        """Tags cost time, so they are carried only once there is one."""
        self._scratch: dict[int, Region] = {}
        for observer in self.observers:
            observer.begin_batch(self)

    def retire(self, threads: np.ndarray) -> None:
        self.alive[threads] = False
        self.running = np.flatnonzero(self.alive)

    def stored_register(self, name: str) -> np.ndarray:
        if name in self.register_file:
            return self.register_file[name]
        if name.endswith(TAG):
            return self.no_tag
        value = self._launch_register(name)
        if value is None:
            value = self.geometry.special_register(name, self.first_block, self.blocks)
        self.register_file[name] = value
        return value

    def _launch_register(self, name: str) -> np.ndarray | None:
        if name in ("%envreg1", "%envreg2"):  # the two halves of grid.sync()'s workspace pointer
            self.wanted_grid_workspace = True
            workspace = memory.region_start(memory.GRID_WORKSPACE) if self.cooperative else 0
            value = workspace >> 32 if name == "%envreg1" else workspace & 0xFFFFFFFF
        elif name.startswith("%reserved_smem_offset"):
            value = self.program.addresses.address(memory.RESERVED_SHARED)
        elif name == "%dynamic_smem_size":
            value = self.shared_mem
        else:
            return None
        return np.array([value], np.uint32)

    def region(self, number: int) -> Region | None:
        known = self.arguments.get(number) or self._scratch.get(number)
        if known or number not in self.program.addresses.variables:
            return known
        variable = self.program.addresses.variables[number]
        if variable.space not in ("global", "const"):
            return self._scratch.setdefault(number, self._new_scratch(variable))
        if number not in self.variables:
            self.variables[number] = self._new_variable(variable)
        return self.variables[number]

    def _new_scratch(self, variable: Variable) -> Region:
        addresses = self.program.addresses
        is_shared, is_dynamic = variable.space == "shared", variable.size is None
        is_reserved = variable is memory.RESERVED_SHARED
        size = self.shared_mem if variable.size is None else variable.size
        stride = memory.round_up(max(size, 1))
        # All ones is NaN or -1, so reading unset memory shows in the result as well.
        data = np.full(stride * (self.blocks if is_shared else self.slots), 0xFF, np.uint8)
        return Region(
            addresses.dynamic_name if is_dynamic else memory.source_name(variable.name),
            "shared" if is_shared else "local",
            addresses.address(variable),
            size,
            variable.element_size,
            data * 0 if is_reserved else data,
            stride,
            starts_unset=not is_reserved,
            is_dynamic=is_dynamic,
            is_internal=is_reserved,
        )

    def _new_variable(self, variable: Variable) -> Region:
        data = np.zeros(variable.size or 0, np.uint8)
        words = [self._initial_word(each.strip()) for each in variable.initial.split(",") if each]
        if words:
            size = variable.word_size
            data.view(BITS[size])[: len(words)] = [word % (1 << 8 * size) for word in words]
        name, start = memory.source_name(variable.name), self.program.addresses.address(variable)
        return Region(name, variable.space, start, data.size, variable.element_size, data)

    def _initial_word(self, text: str) -> int:
        pointer = re.fullmatch(r"(?:generic\()?([A-Za-z_$][\w$]*)\)?(?:\+(\d+))?", text)
        if pointer and (target := self.program.module.variable(pointer[1])):
            return self.program.addresses.address(target) + int(pointer[2] or 0)
        if pointer or "(" in text:
            raise UnsupportedError("a table of function pointers")
        return int(parse_constant(text).value)

    @property
    def line(self) -> int:
        return self.instruction.line or self.frame.line

    def describe(self, slots: np.ndarray) -> str:
        """The first of these threads by name, and how many more there are."""
        name = self.geometry.describe(self.first_thread + slots[0])
        others = slots.size - 1
        return f"{name} (like {others:,} other{'s' * (others > 1)})" if others else name

    def spot(self, region: Region, byte: int, slots: np.ndarray) -> Spot:
        threads = tuple(int(self.first_thread + slot) for slot in slots)
        return Spot(region.name, byte, threads[0] // self.geometry.block_slots, threads)

    def report(
        self, kind: str, message: str, lines: Sequence[int] = (), spot: Spot | None = None
    ) -> None:
        known = tuple(sorted({line for line in lines or (self.line,) if line}))
        if len(self.findings) < MAX_FINDINGS:
            finding = Finding(kind, message[0].upper() + message[1:], known, spot)
            self.findings.setdefault((kind, known), finding)

    def fault(self, kind: str, message: str, spot: Spot | None = None) -> None:
        """Report a bad access. The launch goes on without it, for the picture's sake."""
        self.report(kind, message, spot=spot)
        self._faulty_accesses += 1
        if self._faulty_accesses > _MAX_FAULTY_ACCESSES:
            raise StopError

    def stop(self, kind: str, message: str, lines: Sequence[int] = ()) -> StopError:
        self.report(kind, message, lines)
        return StopError()
