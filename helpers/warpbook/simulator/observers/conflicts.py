"""Which pairs of accesses to one word need an order, and what to say when they have none."""

from dataclasses import dataclass
from functools import cache

from warpbook.simulator.access import Access, AccessKind, AccessMode, Scope


@dataclass(frozen=True)
class Role:
    """As much of an access as decides what it races with."""

    kind: AccessKind
    scope: Scope | None = None
    """None for a plain access."""
    volatile: bool = False
    is_signal: bool = False
    """It treats the word as a flag or a lock."""
    only_steers: bool = False


def role_of(access: Access) -> Role:
    mode = access.mode
    if not mode.strong:
        return Role(mode.kind)
    is_signal = mode.is_waited_for or mode.operation in ("cas", "exch") or _is_early_out(access)
    return Role(mode.kind, mode.scope, mode.volatile, is_signal, mode.only_steers)


def _is_early_out(access: Access) -> bool:
    """A look at a flag in global memory that is one word for the whole block."""
    if not (access.mode.only_steers and access.region.space == "global"):
        return False
    index, blocks = access.indexes, access.each(access.pick(access.group.blocks))
    return bool(((index[1:] == index[:-1]) | (blocks[1:] != blocks[:-1])).all())


@cache
def safe_within(one: Role, other: Role) -> Scope | None:
    """How far apart the two threads may be and need no order; None if any two threads need one."""
    if one.kind == other.kind == AccessKind.LOAD:
        return Scope.GRID
    if one.scope is None or other.scope is None:
        return None
    if _is_volatile_data(one, other) or _is_volatile_data(other, one):
        return None
    return min(one.scope, other.scope)


def _is_volatile_data(role: Role, other: Role) -> bool:
    """PTX lets volatile accesses overlap, but that helps only a kernel that expects it."""
    if not role.volatile:
        return False
    if role.kind == AccessKind.LOAD:
        return not (role.is_signal or (role.only_steers and not other.volatile))
    if other.kind == AccessKind.ATOMIC:
        return not other.is_signal
    return other.kind == AccessKind.STORE and other.volatile


@dataclass(frozen=True)
class Site:
    line: int
    mode: AccessMode


@dataclass(frozen=True, kw_only=True)
class Conflict:
    """What was seen of a race."""

    first: Site
    second: Site
    space: str
    apart: Scope
    """The narrowest scope that holds both threads."""
    in_one_warp: bool
    is_crowded: bool
    """Several threads write the word in the second access."""
    lacks_only_acquire: bool
    """The second thread had seen a flag that hands the first access over."""
    has_fences: bool
    first_fence: Scope | None
    """The widest that the first thread has made since its access."""

    def advice(self) -> str:
        modes = (self.first.mode, self.second.mode)
        if all(mode.strong for mode in modes) and min(mode.scope for mode in modes) < self.apart:
            return (
                "An atomic of block or cluster scope, such as atomicAdd_block, is atomic only "
                "among those threads. These two need the ordinary one."
            )
        if self.lacks_only_acquire:
            return (
                "The second thread has seen the flag, but a hand-over needs a fence on its side "
                "too. Put a __threadfence() after the flag is read."
            )
        if self.first.line == self.second.line and (advice := self._for_one_line()):
            return advice
        return self._between_blocks() if self.apart > Scope.BLOCK else self._within_a_block()

    def _for_one_line(self) -> str | None:
        kinds = {self.first.mode.kind, self.second.mode.kind}
        if AccessKind.ATOMIC in kinds:
            return None
        if kinds == {AccessKind.STORE} or self.is_crowded:
            return "Let one thread write each place, or combine their values with an atomic."
        if self.space == "global":
            return (
                "If both update a total, use an atomic. Otherwise check the indexes: "
                "no thread may write what another one reads."
            )
        if self.first.mode.kind == AccessKind.LOAD and self.apart == Scope.BLOCK:
            return (
                "One thread overwrites a slot that another still needs. If that is in one step, "
                "guard the step so that nobody writes such a slot. Otherwise a barrier is missing "
                "between the read and the write."
            )
        return None

    def _between_blocks(self) -> str:
        if self.space == "shared":
            return (
                "They are in different blocks of a cluster: put a cluster.sync() between the two."
            )
        apart = "They are in different blocks, which __syncthreads() does not order."
        if not self.has_fences:
            return (
                f"{apart} Use a second launch or grid.sync(), or hand over with __threadfence() "
                "and then an atomic."
            )
        if self.first_fence is not None and self.first_fence < self.apart:
            return f"{apart} The first one's fence is too narrow: it takes __threadfence()."
        return (
            f"{apart} A hand-over takes a fence and then a flag from the first thread. The second "
            "must go on only once it has seen that flag, and then make a fence of its own."
        )

    def _within_a_block(self) -> str:
        advice = "Put a __syncthreads() between the two."
        if self.in_one_warp:
            advice = (
                "Even the lanes of one warp need not move in step. Put a barrier between the two: "
                "__syncthreads(), or __syncwarp() where only one warp takes part."
            )
        if self.first.mode.volatile or self.second.mode.volatile:
            return f"`volatile` makes no thread wait. {advice}"
        return advice
