"""The events that a launch reports. An observer overrides the ones that it cares about."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from warpbook.simulator.access import Access, Fence
    from warpbook.simulator.group import Group
    from warpbook.simulator.instructions.warp import Call
    from warpbook.simulator.machine import Machine


class Observer:
    def begin_batch(self, machine: "Machine") -> None:
        """Shared and local memory are new from here on."""

    def end_batch(self, machine: "Machine") -> None:
        """Every thread of the batch has exited."""

    def end_launch(self, machine: "Machine") -> None:
        """The launch has ended, or was stopped."""

    def basic_block(self, group: "Group") -> None:
        """The group is about to run `group.block`. A wait at its end is not yet over."""

    def access(self, access: "Access") -> None:
        """Global or shared memory is about to be read or written."""

    def private_access(self, access: "Access") -> None:
        """Local or constant memory is about to be read or written."""

    def dropped(self, access: "Access") -> None:
        """These threads' access is out of bounds or misaligned, and is not made."""

    def arithmetic(self, group: "Group", inputs: list[np.ndarray], result: np.ndarray) -> None:
        """A floating-point instruction has been computed."""

    def diverge(self, group: "Group", holds: np.ndarray) -> None:
        """A branch splits the group."""

    def block_barrier(self, machine: "Machine", threads: np.ndarray) -> None:
        """All the living threads of some blocks pass a barrier."""

    def cluster_arrive(self, machine: "Machine", threads: np.ndarray, releases: bool) -> None:
        """These threads announce that they have come to a cluster barrier."""

    def cluster_wait(self, machine: "Machine", threads: np.ndarray) -> None:
        """These threads go on, their whole cluster having come."""

    def warp_collective(self, call: "Call", is_barrier: bool) -> None:
        """A shuffle, vote or the like; `is_barrier` for __syncwarp."""

    def active_mask(self, group: "Group") -> None:
        """The group asks which lanes happen to be with it."""

    def fence(self, group: "Group", fence: "Fence") -> None:
        """__threadfence, or the like."""


class Tagger(Observer):
    """Gives values tags, which are sets of bits. Arithmetic joins the tags of its inputs.

    This base class tags nothing.
    """

    dtype: np.dtype = np.dtype(np.uint32)

    def carry(self, access: "Access") -> None:
        """Move `access.tags` into memory, or out of it."""

    def unset(self, what: str) -> np.ndarray | None:
        """The tag for a value that comes from nowhere."""
        return None

    def consume(self, group: "Group", tag: np.ndarray, use: str) -> None:
        """A value with this tag decides a branch or an address."""

    def send(self, call: "Call", tag: np.ndarray | None) -> np.ndarray | None:
        """The tags that lanes send into a shuffle."""
        return tag
