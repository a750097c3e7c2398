"""The memory of one run. The caller's arrays stay as they were until the run is committed."""

import re

import numpy as np

from warpbook.simulator import memory
from warpbook.simulator.garbage import Garbage
from warpbook.simulator.memory import Region
from warpbook.simulator.parser import parse_constant
from warpbook.simulator.program import Program
from warpbook.simulator.ptx import BITS, UnsupportedError, Variable


class Storage:
    def __init__(
        self, program: Program, shared_mem: int, variables: dict[str, np.ndarray], garbage: Garbage
    ) -> None:
        """`variables` holds the file's __device__ variables, which outlast a launch."""
        self.program = program
        self.shared_mem = shared_mem
        self.variables = variables
        self.garbage = garbage
        self.regions: dict[int, Region] = {}
        """The arguments, and the variables that this run has reached."""

    def begin_batch(self, blocks: int, slots: int) -> None:
        self.blocks, self.slots = blocks, slots
        self._scratch: dict[int, Region] = {}

    def written(self) -> set[str]:
        """The names of the global arrays that this run wrote."""
        return {region.name for region in self.regions.values() if region.written}

    def commit(self) -> None:
        for region in self.regions.values():
            region.commit()
            if region.unset and region.written:
                self.garbage.keep_only(region.source, region.unset.flags)

    def region(self, number: int) -> Region | None:
        known = self.regions.get(number) or self._scratch.get(number)
        if known or number not in self.program.addresses.variables:
            return known
        variable = self.program.addresses.variables[number]
        if variable.space not in ("global", "const"):
            return self._scratch.setdefault(number, self._new_scratch(variable))
        return self.regions.setdefault(number, self._new_variable(variable))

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
        data = self.variables.setdefault(variable.name, data)
        name, start = memory.source_name(variable.name), self.program.addresses.address(variable)
        return Region(name, variable.space, start, data.size, variable.element_size, data)

    def _initial_word(self, text: str) -> int:
        pointer = re.fullmatch(r"(?:generic\()?([A-Za-z_$][\w$]*)\)?(?:\+(\d+))?", text)
        if pointer and (target := self.program.module.variable(pointer[1])):
            return self.program.addresses.address(target) + int(pointer[2] or 0)
        if pointer or "(" in text:
            raise UnsupportedError("a table of function pointers")
        return int(parse_constant(text).value)
