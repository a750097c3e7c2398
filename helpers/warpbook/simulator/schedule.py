"""The orders in which a launch can run. A card may choose any of them.

Without a race, only atomic and volatile accesses and __activemask() can tell one order from
another. So threads run in step up to such an access, and take turns from there. Each turn costs a
pass over the code, so there are few of them: threads that share a turn stay in step.
"""

from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

_MIDDLE_TURNS = 3
_SEEDED_TURNS = 6


class Order(StrEnum):
    IN_STEP = auto()
    ASCENDING = auto()
    DESCENDING = auto()
    SEEDED = auto()


@dataclass(frozen=True)
class Schedule:
    label: str
    """In a learner's words, to follow "it fails"."""
    order: Order
    seed: int = 0

    def turns(self, blocks: int, block_slots: int, rng: np.random.Generator) -> np.ndarray:
        """For each slot of a batch, its turn. The lowest goes first."""
        within = np.arange(block_slots)
        if self.order == Order.SEEDED:
            by_warp = rng.integers(_SEEDED_TURNS, size=(blocks, block_slots // 32))
            return by_warp.repeat(32)
        # Thread 0 and warp 0 so often have a job of their own that they get a turn of their own.
        by_thread = np.digitize(within, (1, 32))
        turns: np.ndarray = (3 * _block_turns(blocks)[:, None] + by_thread).ravel()
        return -turns if self.order == Order.DESCENDING else turns

    def queue(self, threads: int, rng: np.random.Generator) -> np.ndarray | None:
        """The order of the threads that make one atomic together; None for ascending."""
        if self.order == Order.DESCENDING:
            return np.arange(threads)[::-1]
        return rng.permutation(threads) if self.order == Order.SEEDED else None

    def lanes_together(self, lanes: np.ndarray) -> np.ndarray:
        """For each lane, a mask of those that it may meet in __activemask()."""
        if self.order == Order.IN_STEP:
            return np.full(lanes.size, 0xFFFFFFFF, np.uint32)
        if self.order == Order.SEEDED:  # the even lanes, and the odd
            return np.asarray(0x55555555 << lanes % 2, np.uint32)
        return np.asarray(0xFFFF << lanes // 16 * 16, np.uint32)


def _block_turns(blocks: int) -> np.ndarray:
    """The first and the last block go alone, and those between them in a few runs."""
    turns = 1 + (np.arange(blocks) - 1) * _MIDDLE_TURNS // max(blocks - 2, 1)
    turns[0] = 0
    return turns


LOCKSTEP = Schedule("with all blocks in step", Order.IN_STEP)
OTHER_SCHEDULES = (
    Schedule("with the blocks and threads in reverse order", Order.DESCENDING),
    Schedule("with one block after another", Order.ASCENDING),
    Schedule("with the warps in a shuffled order", Order.SEEDED, seed=1),
)
