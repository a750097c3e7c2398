"""What a kernel costs, counted the way a profiler would, for each line of its source."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields

import numpy as np

from warpbook.simulator.access import Access
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.warp import Call
from warpbook.simulator.machine import Machine
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.observers.idioms import exponentials_in, second_halves

SECTOR_BYTES, BANKS, BANK_BYTES = 32, 32, 4


@dataclass
class Counts:
    """A request is one warp's share of one instruction."""

    load_requests: int = 0
    load_sectors: int = 0
    load_bytes: int = 0
    """What the threads asked for, as opposed to the sectors that had to move."""
    store_requests: int = 0
    store_sectors: int = 0
    store_bytes: int = 0
    load_widths: Counter[int] = field(default_factory=Counter)
    """Global loads by their width in bytes, one for each thread."""
    store_widths: Counter[int] = field(default_factory=Counter)
    shared_load_requests: int = 0
    shared_store_requests: int = 0
    load_conflicts: int = 0
    """Extra passes that shared-memory loads need."""
    store_conflicts: int = 0
    atomics: int = 0
    """On global memory, one for each thread."""
    shared_atomics: int = 0
    float_atomics: int = 0
    """Those of either kind that add floats, whose order shows in the result."""
    exponentials: int = 0
    """One for each thread and value, in any precision, and those inside pow, tanh and the like."""
    barriers: int = 0
    """One for each block at each barrier."""
    shuffles: int = 0
    """One for each warp at each shuffle, vote, match or warp reduction."""
    wide_shuffles: int = 0
    """Those among them that move a 64-bit value, which takes the card two instructions."""
    divergent_branches: int = 0
    """One for each warp whose lanes go different ways."""
    busiest_thread: int = 0
    """The most global and shared accesses that any one thread makes; launches add up.
    By line, it is the accesses that this same thread makes on that line."""
    by_line: dict[int, "Counts"] = field(default_factory=dict, repr=False)

    def add(self, other: "Counts") -> None:
        for name in (each.name for each in fields(self) if each.name != "by_line"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for line, counts in other.by_line.items():
            self.by_line.setdefault(line, Counts()).add(counts)


def _runs(sorted_keys: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(sorted_keys[1:] != sorted_keys[:-1]))


def _sorted(keys: np.ndarray) -> np.ndarray:
    return keys if (keys[1:] >= keys[:-1]).all() else np.sort(keys)


def extra_passes(threads: np.ndarray, offsets: np.ndarray, width: int) -> int:
    """A pass serves one word from each bank, to 32 lanes, or 16 or 8 when they ask for more."""
    unit = max(width, BANK_BYTES)
    lanes = BANKS * BANK_BYTES // unit
    keys = _sorted(threads // lanes << 32 | offsets // unit)
    keys = keys[np.concatenate(([True], keys[1:] != keys[:-1]))]
    phases = keys >> 32
    per_bank = np.bincount(phases * lanes + (keys & lanes - 1), minlength=(phases[-1] + 1) * lanes)
    if per_bank.max() == 1:
        return 0
    return int((per_bank.reshape(-1, lanes).max(axis=1) - 1).clip(0).sum())


class Counting(Observer):
    def __init__(self) -> None:
        self._lines: dict[int, Counts] = defaultdict(Counts)
        self._busiest: Counter[int] = Counter()
        """The accesses of the busiest thread so far, by line."""

    def total(self) -> Counts:
        total = Counts(by_line=dict(sorted(self._lines.items())))
        for line, counts in self._lines.items():
            counts.busiest_thread = self._busiest[line]
            total.add(counts)
        return total

    def begin_batch(self, machine: Machine) -> None:
        self._accesses: dict[int, np.ndarray] = defaultdict(
            lambda: np.zeros(machine.slots, np.int32)
        )

    def end_batch(self, machine: Machine) -> None:
        slot = np.argmax(sum(self._accesses.values()))
        busiest = Counter({line: int(made[slot]) for line, made in self._accesses.items()})
        self._busiest = max(self._busiest, busiest, key=Counter.total)

    def access(self, access: Access) -> None:
        machine, mode, region = access.group.machine, access.mode, access.region
        if region.is_internal:
            return
        counts, threads = self._lines[machine.line], access.threads
        self._accesses[machine.line][slice(None) if threads.size == machine.slots else threads] += 1
        if mode.kind == "atomic":
            if region.space == "shared":
                counts.shared_atomics += threads.size
            else:
                counts.atomics += threads.size
            if "f" in machine.instruction.types[-1]:
                counts.float_atomics += threads.size
            return
        warps, offsets = access.pick(access.group.warps), access.indexes * mode.size
        if region.space == "shared":
            amounts = {
                f"shared_{mode.kind}_requests": _runs(warps),
                f"{mode.kind}_conflicts": extra_passes(threads, offsets, mode.width),
            }
        else:
            sectors = (offsets + (region.start - region.lead) % SECTOR_BYTES) // SECTOR_BYTES
            amounts = {
                f"{mode.kind}_requests": _runs(warps),
                f"{mode.kind}_sectors": _runs(_sorted(warps << 32 | sectors)),
                f"{mode.kind}_bytes": threads.size * mode.width,
            }
            getattr(counts, f"{mode.kind}_widths")[mode.width] += threads.size
        for name, amount in amounts.items():
            setattr(counts, name, getattr(counts, name) + amount)

    def arithmetic(self, group: Group, inputs: list[np.ndarray], result: np.ndarray) -> None:
        if each := exponentials_in(group.machine.instruction, inputs):
            self._lines[group.machine.line].exponentials += each * group.threads.size

    def diverge(self, group: Group, holds: np.ndarray) -> None:
        warps = group.warps
        splits = warps[1:][(holds[1:] != holds[:-1]) & (warps[1:] == warps[:-1])]
        if splits.size:
            self._lines[group.machine.line].divergent_branches += _runs(splits)

    def block_barrier(self, machine: Machine, threads: np.ndarray) -> None:
        if threads.size == machine.blocks * machine.geometry.block_threads:
            blocks = machine.blocks
        else:
            blocks = _runs(_sorted(threads // machine.geometry.block_slots))
        self._lines[machine.line].barriers += blocks

    def cluster_wait(self, machine: Machine, threads: np.ndarray) -> None:
        self.block_barrier(machine, threads)

    def warp_collective(self, call: Call, is_barrier: bool) -> None:
        if is_barrier:
            return
        counts, warps = self._lines[call.machine.line], _runs(_sorted(call.threads >> 5))
        if call.instructions[0] in second_halves(call.groups[0].frame.graph):
            counts.wide_shuffles += warps
        else:
            counts.shuffles += warps
