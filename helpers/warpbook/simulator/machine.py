"""The state of one launch: its memory, its findings, and the batch of blocks now running."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from warpbook.findings import Finding, Kind, Location
from warpbook.simulator import memory
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.group import TAG
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.base import Observer, Tagger
from warpbook.simulator.program import Frame, Program
from warpbook.simulator.ptx import Instruction
from warpbook.simulator.schedule import LOCKSTEP, Schedule
from warpbook.simulator.storage import Storage
from warpbook.words import plural

MAX_FINDINGS = 20
_MAY_FOLLOW_FROM_A_DROP = (Kind.ENDLESS, Kind.ASSERT, Kind.BARRIER, Kind.WARP_MASK)


class StopError(Exception):
    """The launch cannot go on. The reason is among the findings."""


class Machine:
    def __init__(
        self,
        program: Program,
        symbol: str,
        geometry: Geometry,
        cooperative: bool,
        storage: Storage,
    ) -> None:
        self.program = program
        self.geometry = geometry
        self.cooperative = cooperative
        self.storage = storage
        self.parameters: dict[str, np.ndarray] = {}
        self.observers: list[Observer] = []
        self.tagger = Tagger()
        self.schedule = LOCKSTEP
        self.findings: dict[tuple[str, tuple[int, ...]], Finding] = {}
        self.printed: list[str] = []
        self.printed_size = 0
        self.wanted_grid_workspace = False
        self.is_unfinished = False
        """A loop was endless, or outlasted the steps."""
        self.polls = 0
        """Loads and atomics that may be waiting for another thread, since the last pause."""
        self.kernel_frame = self.frame = Frame(program.graph(symbol))
        self.instruction = Instruction("entry")

    def begin_launch(self, observers: Sequence[Observer], schedule: Schedule) -> None:
        self.observers = list(observers)
        self.tagger = next((each for each in observers if isinstance(each, Tagger)), Tagger())
        self.schedule = schedule

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.schedule.seed)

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
        self.storage.begin_batch(blocks, self.slots)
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
            value = self.storage.shared_mem
        else:
            return None
        return np.array([value], np.uint32)

    @property
    def line(self) -> int:
        return self.instruction.line or self.frame.line

    def describe(self, slots: np.ndarray) -> str:
        """The first of these threads by name, and how many more there are."""
        name = self.geometry.describe(self.first_thread + slots[0])
        return f"{name} (like {plural(slots.size - 1, 'other')})" if slots.size > 1 else name

    def location(self, region: Region, byte: int, slots: np.ndarray) -> Location:
        threads = tuple(int(self.first_thread + slot) for slot in slots)
        return Location(region.name, byte, threads[0] // self.geometry.block_slots, threads)

    def report(
        self, kind: Kind, message: str, lines: Sequence[int] = (), location: Location | None = None
    ) -> None:
        if self.storage.dropped and kind in _MAY_FOLLOW_FROM_A_DROP:
            return
        known = tuple(sorted({line for line in lines or (self.line,) if line}))
        if len(self.findings) < MAX_FINDINGS:
            finding = Finding(kind, message[0].upper() + message[1:], known, location)
            self.findings.setdefault((kind, known), finding)

    def fault(self, kind: Kind, message: str, location: Location | None = None) -> None:
        """Report a bad access. The launch goes on without it, for the picture's sake."""
        self.report(kind, message, location=location)

    def stop(self, kind: Kind, message: str, lines: Sequence[int] = ()) -> StopError:
        self.report(kind, message, lines)
        return StopError()
