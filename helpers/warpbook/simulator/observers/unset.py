"""Finds uses of values that were never set.

Reading such a value is no fault: spare lanes do it all the time and drop what they got. So it is
poisoned, and the poison is reported where it reaches global memory, an address or a branch.
"""

import numpy as np

from warpbook.findings import Kind, Location
from warpbook.simulator.access import Access, AccessKind
from warpbook.simulator.group import Group
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region, UnsetBytes
from warpbook.simulator.observers.base import Tagger
from warpbook.simulator.observers.shadow import Shadow
from warpbook.words import plural

# Bit 0 of a tag means "never written", and each other bit is an origin. Memory holds tag ^ 1, so
# that a fresh shadow of zeros is all unwritten.
_UNWRITTEN = np.uint32(1)
_ORIGINS = 31
_ADVICE = {
    "shared": "Shared memory starts as garbage, so write every slot before it is read.",
    "const": "Give it an initializer, or set it from the host with kernel.variable(name).",
    "global": "It holds garbage until a kernel or the host writes it.",
    "local": "Give every element a value before it is read.",
}


class UnsetValues(Tagger):
    def __init__(self) -> None:
        self._origins: list[tuple[int, str, str, Location | None]] = []
        self._bits: dict[tuple[int, str], int] = {}
        self._unset_globals: dict[Region, UnsetBytes] = {}
        """A step behind each region's own record, which has an access before it is carried."""

    def begin_batch(self, machine: Machine) -> None:
        self._machine = machine
        self._shadows: dict[Region, Shadow] = {}

    def unset(self, what: str) -> np.ndarray:
        is_variable = self._machine.instruction.opcode == "unset"
        advice = "Give it a value where it is declared." if is_variable else self._absent_lanes()
        return np.array([self._origin(what, advice)])

    def _absent_lanes(self) -> str:
        machine = self._machine
        threads = machine.geometry.block_threads
        facts = []
        if threads % 32:
            facts.append(f"The block's last warp has only {plural(threads % 32, 'lane')}.")
        if machine.running.size < machine.blocks * threads:
            facts.append("Some threads had returned by then.")
        cure = "Let every lane come here, and give spare lanes a neutral value."
        return " ".join([*facts, cure])

    def consume(self, group: Group, tag: np.ndarray, use: str) -> None:
        if tag.any():
            self._report(group.threads, group.each(tag), use)

    def carry(self, access: Access) -> None:
        region, mode = access.region, access.mode
        if not region.starts_unset:
            self._carry_global(access)
            return
        if region not in self._shadows:
            self._shadows[region] = Shadow(region, mode.size, np.uint32)
        notes = self._shadows[region].notes(mode.size)
        for word, incoming in enumerate(access.tags):
            index = access.indexes + word if word else access.indexes
            held = None if mode.kind == AccessKind.STORE else self._read(access, notes, index)
            if mode.kind != AccessKind.LOAD:
                if held is not None and mode.operation != "exch":
                    incoming = held if incoming is None else held | incoming
                notes[index] = _UNWRITTEN if incoming is None else (incoming ^ _UNWRITTEN)[:, None]
            access.tags[word] = held

    def _carry_global(self, access: Access) -> None:
        """Global memory holds no tags: an unset value is reported on its way in."""
        region, mode = access.region, access.mode
        for word, tag in enumerate(access.tags):
            if tag is not None and tag.any():
                self._report(access.threads, access.each(tag), f"is stored to {region.name}")
            access.tags[word] = None
        if region.garbage is None:
            return
        if region not in self._unset_globals:
            self._unset_globals[region] = UnsetBytes(region.garbage, region.lead)
        unset = self._unset_globals[region]
        for word in range(mode.count if mode.kind != AccessKind.STORE else 0):
            index = access.indexes + word
            unwritten = unset.at(index, mode.size)
            if not unwritten.any():
                continue
            tag = np.where(unwritten, self._unwritten(access, index, unwritten), np.uint32(0))
            if mode.kind == AccessKind.ATOMIC and mode.operation != "exch":
                self._report(access.threads, tag, "is updated by an atomic")
            access.tags[word] = tag
        if mode.kind != AccessKind.LOAD:
            unset.clear(access.index, mode.size, mode.count)

    def _read(self, access: Access, notes: np.ndarray, index: np.ndarray) -> np.ndarray | None:
        # A word goes by its first byte, because a struct's padding comes after its fields.
        tag = notes[:, 0][index] ^ _UNWRITTEN
        if not np.count_nonzero(tag):
            return None
        unwritten = tag == _UNWRITTEN
        if unwritten.any():
            tag[unwritten] = self._unwritten(access, index, unwritten)
        return tag  # type: ignore[no-any-return]

    def _unwritten(self, access: Access, index: np.ndarray, chosen: np.ndarray) -> np.uint32:
        """The tag for the chosen threads, which read words that nothing has written."""
        region = access.region
        byte = region.byte(int(index[chosen][0]) * access.mode.size)
        location = self._machine.location(region, byte, access.threads[chosen][:1])
        is_nameless = region.space == "local" and not region.array.is_typed
        name = "a local variable" if is_nameless else region.describe(byte)
        return self._origin(f"{name}, which nothing had written", _ADVICE[region.space], location)

    def _origin(self, what: str, advice: str, location: Location | None = None) -> np.uint32:
        key = (self._machine.line, advice)
        if key not in self._bits:
            self._bits[key] = min(len(self._origins), _ORIGINS - 1)
            self._origins.append((key[0], what, advice, location))
        return np.uint32(2 << self._bits[key])

    def _report(self, threads: np.ndarray, tag: np.ndarray, use: str) -> None:
        machine, poisoned = self._machine, tag != 0
        if machine.storage.dropped:  # that may have been the write which is missing
            return
        bits = int(tag[poisoned][0])
        line, what, advice, location = self._origins[(bits & -bits).bit_length() - 2]
        source = f"{what} (line {line})" if line else what
        machine.report(
            Kind.UNINITIALIZED,
            f"in {machine.describe(threads[poisoned])}, an unset value {use} on line "
            f"{machine.line}. It comes from {source}. {advice}",
            [line, machine.line],
            location,
        )
