"""How a launch's threads are numbered, and the special registers that follow from it.

Each block is padded to whole warps, so thread number >> 5 is a warp and & 31 a lane. The blocks
of one cluster are numbered together. A batch is a run of whole clusters, and a thread's slot is
its number counted from the start of its batch.
"""

import math
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from warpbook.backend import Dim3
from warpbook.simulator.ptx import UnsupportedError


def _coordinates(number: Any, shape: Dim3) -> tuple[Any, Any, Any]:
    return number % shape[0], number // shape[0] % shape[1], number // (shape[0] * shape[1])


def _spell(coordinates: tuple[int, ...], shape: Dim3) -> str:
    used = max((axis + 1 for axis in range(3) if shape[axis] > 1), default=1)
    return str(coordinates[0]) if used == 1 else f"({', '.join(map(str, coordinates[:used]))})"


@dataclass(frozen=True)
class Geometry:
    grid: Dim3
    block: Dim3
    cluster: Dim3 = (1, 1, 1)

    @cached_property
    def blocks(self) -> int:
        return math.prod(self.grid)

    @cached_property
    def block_threads(self) -> int:
        return math.prod(self.block)

    @cached_property
    def block_slots(self) -> int:
        return -(-self.block_threads // 32) * 32

    @cached_property
    def cluster_blocks(self) -> int:
        return math.prod(self.cluster)

    @cached_property
    def cluster_slots(self) -> int:
        return self.cluster_blocks * self.block_slots

    @cached_property
    def clusters(self) -> Dim3:
        x, y, z = (blocks // size for blocks, size in zip(self.grid, self.cluster, strict=True))
        return x, y, z

    def block_index(self, number: Any) -> tuple[Any, ...]:
        outer = _coordinates(number // self.cluster_blocks, self.clusters)
        inner = _coordinates(number % self.cluster_blocks, self.cluster)
        return tuple(outer[axis] * self.cluster[axis] + inner[axis] for axis in range(3))

    def apart(self, one: Any, other: Any) -> Any:
        """For threads by number: 0 in one block, 1 in one cluster, else 2."""
        blocks = one // self.block_slots != other // self.block_slots
        return np.add(blocks, one // self.cluster_slots != other // self.cluster_slots, dtype=int)

    def describe(self, thread: int) -> str:
        block, within = divmod(int(thread), self.block_slots)
        name = f"thread {_spell(_coordinates(within, self.block), self.block)}"
        if self.blocks == 1:
            return name
        return f"{name} of block {_spell(self.block_index(block), self.grid)}"

    def special_register(self, name: str, first_block: int, blocks: int) -> np.ndarray:
        """Its value in every slot of a batch, or one value where all slots agree."""
        family, _, letter = name[1:].partition(".")
        axis = "xyz".find(letter)
        sizes = {
            "ntid": self.block,
            "nctaid": self.grid,
            "cluster_nctaid": self.cluster,
            "nclusterid": self.clusters,
        }
        if family in sizes:
            return np.array([sizes[family][axis]], np.uint32)
        if family == "cluster_nctarank":
            return np.array([self.cluster_blocks], np.uint32)
        if family == "is_explicit_cluster":
            return np.array([self.cluster_blocks > 1])
        if family in ("clock", "clock64", "globaltimer"):
            return np.array([time.perf_counter_ns()], np.uint64)
        within = np.arange(self.block_slots, dtype=np.uint32)
        own_bit = np.uint32(1) << (within & 31)
        by_thread = {
            "tid": _coordinates(within % self.block_threads, self.block)[axis],
            "laneid": within & 31,
            "warpid": within >> 5,
            "lanemask_eq": own_bit,
            "lanemask_lt": own_bit - 1,
            "lanemask_le": own_bit | (own_bit - 1),
            "lanemask_gt": ~(own_bit | (own_bit - 1)),
            "lanemask_ge": ~(own_bit - 1),
        }
        if family in by_thread:
            values = by_thread[family]
            return np.tile(values, blocks) if values.any() else values[:1]
        number = np.arange(first_block, first_block + blocks, dtype=np.uint32)
        by_block = {
            "ctaid": self.block_index(number)[axis],
            "clusterid": _coordinates(number // self.cluster_blocks, self.clusters)[axis],
            "cluster_ctaid": _coordinates(number % self.cluster_blocks, self.cluster)[axis],
            "cluster_ctarank": number % self.cluster_blocks,
        }
        if family not in by_block:
            raise UnsupportedError(f"the special register {name}")
        values = by_block[family]
        return values[:1] if (values == values[0]).all() else np.repeat(values, self.block_slots)
