"""The memory of one run. The caller's arrays stay as they were until the run is committed."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from warpbook.compiler.variables import ArrayType, source_name
from warpbook.simulator import memory
from warpbook.simulator.arrays import ArrayInfo, untyped
from warpbook.simulator.file_variables import FileVariables
from warpbook.simulator.garbage import Garbage
from warpbook.simulator.memory import Region
from warpbook.simulator.program import Program
from warpbook.simulator.ptx import Variable


class Storage:
    def __init__(
        self,
        program: Program,
        kernel: str,
        shared_mem: int,
        variables: FileVariables,
        garbage: Garbage,
        *,
        in_place: bool,
    ) -> None:
        self.program = program
        self.shared_mem = shared_mem
        self.garbage = garbage
        self.regions: dict[int, Region] = {}
        """The arguments, and the variables that this run has reached."""
        self.whole_numbers: dict[str, tuple[str, int]] = {}
        """The kernel's integer parameters: each one's name and value, by its register."""
        self.drops = 0
        """The faulty accesses that were left out."""
        self.explained: set[Hashable] = set()
        """The faulty accesses that need no further word."""
        self._kernel = kernel
        self._variables = variables
        self._in_place = in_place

    @property
    def dropped(self) -> bool:
        """From the first such access on, the run has made-up values in it."""
        return self.drops > 0

    @property
    def host_sets_variables(self) -> bool:
        """Whether the host has taken a view of a __device__ variable, and so may reset it."""
        return self._variables.host_has_device_variable

    def add(self, region: Region) -> Region:
        region.in_place = self._in_place
        self.regions[region.start >> memory.REGION_SHIFT] = region
        return region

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
        if known:
            return known
        if number not in self.program.addresses.variables:
            # The other build may have stored a pointer to one that this one never names.
            for each in self.program.module.file_variables():
                self.program.addresses.address(each)
        if number not in self.program.addresses.variables:
            return None
        variable = self.program.addresses.variables[number]
        if variable.space not in ("global", "const"):
            return self._scratch.setdefault(number, self._new_scratch(variable))
        return self.add(self._new_variable(variable))

    def _new_scratch(self, variable: Variable) -> Region:
        is_shared, is_reserved = variable.space == "shared", variable is memory.RESERVED_SHARED
        size = self.shared_mem if variable.size is None else variable.size
        stride = memory.round_up(max(size, 1))
        # All ones is NaN or -1, so reading unset memory shows in the result as well.
        fill = 0 if is_reserved else 0xFF
        return Region(
            self._dynamic_array() if variable.size is None else self._array(variable),
            self.program.addresses.address(variable),
            size,
            np.full(stride * (self.blocks if is_shared else self.slots), fill, np.uint8),
            stride,
            starts_unset=not is_reserved,
            is_dynamic=variable.size is None,
            is_internal=is_reserved,
        )

    def _new_variable(self, variable: Variable) -> Region:
        data = self._variables.data(variable, self.program)
        start = self.program.addresses.address(variable)
        region = Region(
            self._array(variable), start, data.size, data, is_literal=variable.is_literal
        )
        if self._variables.is_unset(variable):
            region.start_with_garbage(np.ones(data.size, bool))
        return region

    def _array(self, variable: Variable) -> ArrayInfo:
        unknown = untyped(variable.size or 0)
        if variable.type:
            return ArrayInfo(variable.name, variable.space, variable.type)
        if variable.space in ("local", "param"):
            return ArrayInfo("its local memory", "local", unknown)
        return ArrayInfo(
            source_name(variable.name), variable.space, self._type(variable) or unknown
        )

    def _dynamic_array(self) -> ArrayInfo:
        """All `extern __shared__` arrays are one. It goes by the name that the kernel uses."""
        variable = self.program.module.dynamic_shared(self._kernel)
        type = self._type(variable)
        if type and type.shape and (row := replace(type, shape=type.shape[1:]).size):
            type = replace(type, shape=(self.shared_mem // row, *type.shape[1:]))
        return ArrayInfo(source_name(variable.name), "shared", type or untyped(self.shared_mem))

    def _type(self, variable: Variable) -> ArrayType | None:
        return self.program.module.debug.type_of(variable.name, variable.size)
