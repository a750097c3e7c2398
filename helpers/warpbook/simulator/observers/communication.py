"""Tells whether the order of a launch's threads can matter, even without a race."""

from collections import Counter, defaultdict

import numpy as np

from warpbook.simulator.access import Access, AccessKind, AccessMode, Fence
from warpbook.simulator.arrays import ArrayInfo
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.warp import Call
from warpbook.simulator.machine import Machine
from warpbook.simulator.observers.base import Observer

_COMMUTATIVE = {"add", "min", "max", "and", "or", "xor", "inc", "dec"}


class Communication(Observer):
    def __init__(self) -> None:
        self._modes: dict[ArrayInfo, set[AccessMode]] = defaultdict(set)
        """The atomic and volatile accesses to each array."""
        self._plain: set[ArrayInfo] = set()
        self.reads_active_mask = False
        self.waits: Counter[str | Fence] = Counter()
        """The threads that passed each kind of barrier and fence. Optimizing keeps these."""

    @property
    def communicates(self) -> bool:
        return self.reads_active_mask or any(map(_order_matters, self._modes.values()))

    @property
    def may_hand_over(self) -> bool:
        """Whether plain accesses may count on an atomic for their order."""
        has_fences = any(isinstance(each, Fence) for each in self.waits)
        releases = any(mode.releases for modes in self._modes.values() for mode in modes)
        return bool(self._modes) and (has_fences or releases or bool(self._plain & {*self._modes}))

    def block_barrier(self, machine: Machine, threads: np.ndarray) -> None:
        self.waits["block"] += threads.size

    def cluster_wait(self, machine: Machine, threads: np.ndarray) -> None:
        self.waits["cluster"] += threads.size

    def warp_collective(self, call: Call, is_barrier: bool) -> None:
        if is_barrier:
            self.waits["warp"] += call.threads.size

    def active_mask(self, group: Group) -> None:
        self.reads_active_mask = True

    def fence(self, group: Group, fence: Fence) -> None:
        self.waits[fence] += group.threads.size

    def access(self, access: Access) -> None:
        # What goes through the driver's own memory is a barrier, which is the same in any order.
        if not access.mode.strong:
            self._plain.add(access.region.array)
        elif not access.region.is_internal:
            self._modes[access.region.array].add(access.mode)


def _order_matters(modes: set[AccessMode]) -> bool:
    if all(mode.kind == AccessKind.LOAD for mode in modes):
        return False
    operations = {mode.operation for mode in modes}
    is_one_total = len(operations) == 1 and operations <= _COMMUTATIVE
    return not is_one_total or any(mode.is_read for mode in modes)
