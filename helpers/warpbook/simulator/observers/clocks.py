"""What barriers order. docs/races.md has the invariants, and an example."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from warpbook.simulator.geometry import Geometry


@dataclass(frozen=True)
class Clocks:
    """The time of the last barrier of each kind. Never changed, so a fence can keep one."""

    geometry: Geometry
    first_thread: int
    blocks: np.ndarray
    warps: np.ndarray | None = None
    lanes: np.ndarray | None = None
    """For each slot and lane, when they last met in a __syncwarp of part of their warp."""
    clusters: np.ndarray | None = None
    """For each slot, when it came to the last cluster barrier that was completed."""

    def orders(self, earlier: np.ndarray, time: np.ndarray, later: Any) -> Any:
        """Whether what `earlier` did at `time` is over for `later`, a thread of this batch."""
        size = self.geometry.block_slots
        slot, earlier_slot = later - self.first_thread, earlier - self.first_thread
        block = slot // size
        over = (earlier == later) | ((earlier_slot // size == block) & (time <= self.blocks[block]))
        if self.warps is not None:
            over |= (earlier >> 5 == later >> 5) & (time <= self.warps[slot >> 5])
        if self.lanes is not None:
            over |= (earlier >> 5 == later >> 5) & (time <= self.lanes[slot, earlier & 31])
        if self.clusters is not None:
            size = self.geometry.cluster_slots
            arrived = self.clusters.take(earlier_slot, mode="clip")
            over |= (earlier_slot // size == slot // size) & (time <= arrived)
        return over
