"""What to say of an address that is out of bounds or misaligned. A cause is named only where the
thread's own arithmetic shows it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warpbook.simulator.access import AccessMode
from warpbook.simulator.group import Group
from warpbook.simulator.guards import Guard, guards_of
from warpbook.simulator.memory import Region
from warpbook.simulator.ptx import Address
from warpbook.simulator.replay import Replay, Term, multiplying_registers
from warpbook.words import plural


@dataclass(frozen=True)
class Subscript:
    """One step from a pointer: so many times so many bytes."""

    index: Term
    stride: int


def address_terms(group: Group, position: int, address: int) -> list[Term]:
    """The terms that add up to a thread's address; none if they cannot be worked out."""
    machine = group.machine
    operand = next(iter(machine.instruction.inputs), None)
    if not (machine.program.module.is_debug and isinstance(operand, Address)):
        return []
    term = Replay(group, position).term(operand.base, group.frame)
    if term is None or (term.value + operand.offset - address) % 2**32:
        return []
    return _wide_summands(term)


def _wide_summands(term: Term) -> list[Term]:
    if term.opcode == "add" and term.size == 8:
        return [each for part in term.parts for each in _wide_summands(part)]
    return _wide_summands(term.parts[0]) if term.opcode in ("mov", "param") else [term]


def _subscript(term: Term) -> Subscript | None:
    if term.opcode == "cvt" and term.parts[0].size == 4:
        return Subscript(term, 1)
    if term.opcode == "shl":
        return Subscript(term.parts[0], 1 << term.parts[1].value % 64)
    return Subscript(term.parts[0], term.parts[1].value) if term.opcode == "mul" else None


@dataclass
class BadAddress:
    group: Group
    position: int
    """Of the thread that speaks for all, in its group."""
    mode: AccessMode
    region: Region
    byte: int
    terms: list[Term]

    @cached_property
    def meant_byte(self) -> int:
        """An unsigned index that went below zero reads best as the negative number."""
        wrapped = [each for each in self._subscripts if self._went_below_zero(each.index)]
        return self.byte - sum(each.stride << 32 for each in wrapped)

    def out_of_bounds(self) -> str:
        array, place = self.region.array, self._place()
        if self.region.is_dynamic:
            limit = f"the launch gives {plural(self.region.size, 'byte')} of dynamic shared memory"
        else:
            limit = array.extent()
        cause = self._wrapping() or self._pitch() or self._padding() or self._dynamic_size()
        advice = cause or f"{self._wide_steps()} {self._guard()}".strip()
        return f"{place}, but {limit}. {advice}"

    def misaligned(self) -> str:
        width, region = self.mode.width, self.region
        past = plural((region.start + self.byte) % width, "byte")
        seen = (
            f"{self._place()}, whose address is {past} past a multiple of {width}. "
            "An access must be aligned to its own size."
        )
        if self.lacks_alignment:
            return f"{seen} Declare {region.name} with alignas({width})."
        if self.byte % width == 0 and region.array.is_argument:
            return (
                f"{seen} Here {region.name} itself starts off that boundary, so take single "
                "elements up to the first aligned one."
            )
        return f"{seen} {self._pitch() or self._odd_rows() or 'Check the index.'}"

    @property
    def lacks_alignment(self) -> bool:
        """Whether the access would be fine if the kernel's own array began on a boundary."""
        array = self.region.array
        return self.byte % self.mode.width == 0 and not array.is_argument and array.is_typed

    @cached_property
    def _subscripts(self) -> list[Subscript]:
        return [subscript for term in self.terms if (subscript := _subscript(term))]

    def _place(self) -> str:
        array, indexes = self.region.array, self._indexes()
        place = array.subscripted(indexes) if indexes else array.describe(self.meant_byte)
        if self.mode.width > self.region.element_size or not array.is_typed:
            return f"{plural(self.mode.width, 'byte')} at {place}"
        return place

    def _indexes(self) -> list[int]:
        """As the kernel gave them: tile[31][33] and tile[32][0] have one address."""
        array = self.region.array
        if array.is_argument or len(array.shape) < 2:
            return []
        axes = range(len(array.shape))
        strides = [math.prod(array.shape[axis + 1 :]) * array.dtype.itemsize for axis in axes]
        given = [[each.index for each in self._subscripts if each.stride == at] for at in strides]
        indexes = [sum(self._meant(index) for index in each) for each in given]
        rest = self.meant_byte - sum(i * at for i, at in zip(indexes, strides, strict=True))
        for axis in axes:
            if not given[axis]:  # a constant, which the compiler has folded
                indexes[axis], rest = divmod(rest, strides[axis])
        return indexes if any(given) and rest == 0 else []

    @staticmethod
    def _went_below_zero(index: Term) -> bool:
        if not (index.opcode == "cvt" and index.parts[0].size == 4):
            return False
        narrow = index.parts[0]
        return narrow.value == narrow.without_wrapping() < 0 < index.value and (
            narrow.value > -(1 << 24)  # further down, it is more likely a large number
        )

    def _meant(self, index: Term) -> int:
        return index.parts[0].value if self._went_below_zero(index) else index.value

    def _wrapping(self) -> str:
        for index in (each.index for each in self._subscripts):
            if self._went_below_zero(index):
                return (
                    f"The index is unsigned, so {self._meant(index):,} wraps round to "
                    f"{index.value:,}."
                )
            if index.opcode == "cvt" and index.parts[0].size == 4:
                exact = index.parts[0].without_wrapping()
                if exact != index.value and not -(2**31) <= exact < 2**31:
                    return (
                        f"The index overflows: it is computed in 32 bits, where {exact:,} becomes "
                        f"{index.value:,}."
                    )
        return ""

    @cached_property
    def _factors(self) -> dict[str, int]:
        """The kernel's integer arguments by which something is multiplied to make the address."""
        machine = self.group.machine
        addresses = machine.instruction.inputs[:1]
        used = {name for at in addresses for name in multiplying_registers(at, self.group.frame)}
        return dict(each for name, each in machine.storage.whole_numbers.items() if name in used)

    def _pitch(self) -> str:
        """A row number times another array's size, or too few columns, where the pitch would do."""
        array, storage = self.region.array, self.group.machine.storage
        if not array.is_argument or len(array.shape) != 2:
            return ""
        pitch = array.shape[1]
        numbers = storage.whole_numbers.values()
        names = " or ".join(f"`{name}`" for name, value in numbers if value == pitch)
        if not names or pitch in self._factors.values():
            return ""
        sizes = {length for each in storage.regions.values() for length in each.array.shape}
        for name, factor in self._factors.items():
            if (0 < factor < pitch or factor in sizes) and self._fits_with_the_pitch(factor):
                return (
                    f"The index multiplies by `{name}`, which is {factor:,}. But the rows of "
                    f"{array.name} are {pitch:,} elements apart: that pitch is {names}."
                )
        return ""

    def _fits_with_the_pitch(self, factor: int) -> bool:
        (rows, pitch), size = self.region.array.shape, self.region.element_size
        row = np.arange(1, rows)
        column = self.byte - row * factor * size
        is_aligned = (self.region.start + row * pitch * size + column) % self.mode.width == 0
        return bool((is_aligned & (column >= 0) & (column <= pitch * size - self.mode.width)).any())

    def _odd_rows(self) -> str:
        array, width, size = self.region.array, self.mode.width, self.region.element_size
        row_bytes = array.shape[-1] * size if len(array.shape) > 1 else 0
        if row_bytes % width and self.byte % row_bytes % width == 0:
            return (
                f"A row of {array.name} takes {plural(row_bytes, 'byte')}, so not every row starts "
                f"on a multiple of {width}."
            )
        for name, factor in self._factors.items():
            # Whole steps of it must be what moved an aligned address off its alignment.
            steps = np.arange(1, self.byte // max(factor * size, 1) + 1)[:width]
            rests = self.region.start + self.byte - steps * factor * size
            if self.region.start % width == 0 and factor > 0 and (rests % width == 0).any():
                return (
                    f"The index multiplies by `{name}`, which is {factor:,}, and "
                    f"{plural(factor, 'element')} take {plural(factor * size, 'byte')}."
                )
        return ""

    def _padding(self) -> str:
        """A struct that is larger than its fields, where their size would have done."""
        debug = self.group.machine.program.module.debug
        for each in self._subscripts:
            structs = debug.structs_of_size(each.stride)
            if len(structs) != 1 or each.stride == self.region.element_size:
                continue
            (struct,) = structs
            fields = (struct.dtype.fields or {}).values()
            used = max((offset + dtype.itemsize for dtype, offset, *_ in fields), default=0)
            if 0 < used < each.stride and 0 < (each.index.value + 1) * used <= self.region.size:
                return (
                    f"The size of {struct.element} is {each.stride} bytes, though its fields fill "
                    f"{used}: a type's size is rounded up to its alignment. So each step of the "
                    f"index moves {each.stride} bytes."
                )
        return ""

    def _dynamic_size(self) -> str:
        region = self.region
        if not region.is_dynamic:
            return ""
        if not region.size:
            return "Give its size at the launch, as shared_mem."
        if 0 <= self.byte // region.element_size < region.size:
            return (
                f"That is {plural(region.array.length, 'element')} of type "
                f"{region.array.type.element}: shared_mem counts bytes."
            )
        return ""

    def _wide_steps(self) -> str:
        array, size = self.region.array, self.region.element_size
        if array.is_typed and (array.is_argument or len(array.shape) == 1):
            for each in self._subscripts:
                if each.stride > size and each.stride % size == 0 and each.index.value:
                    return (
                        f"The index is {each.index.value:,}, and each step of it moves "
                        f"{each.stride // size} elements."
                    )
        return ""

    def _guard(self) -> str:
        if not self.group.machine.program.module.is_debug:
            return "Check the index."
        guards = guards_of(self.group)
        if not guards:
            return "No condition guards this access. Check the index, or guard it with an `if`."
        for guard in guards:
            if guard.is_chained:
                return (
                    f"The condition on line {guard.line} chains two comparisons, so the second "
                    "sees only the 0 or 1 of the first. Join them with &&, as in 0 <= i && i < n."
                )
        if all(guard.is_loop for guard in guards):
            return (
                f"No `if` guards this access inside the loop on line {guards[0].line}. Check the "
                "index and the loop's bounds, or add an `if`."
            )
        return f"{self._passing(guards[0])} Check it, and the index."

    def _passing(self, guard: Guard) -> str:
        group = self.group
        together = np.count_nonzero(group.blocks == group.blocks[self.position])
        if guard.is_loop:
            return f"The loop's condition on line {guard.line} let it get this far."
        if together == group.machine.geometry.block_threads > 1:
            return f"Every thread of its block passed the condition on line {guard.line}."
        return f"It passed the condition on line {guard.line}."
