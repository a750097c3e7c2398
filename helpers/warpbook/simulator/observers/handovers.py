"""Order that comes from fences and flags, as PTX's memory model defines it.

A fence and then a strong write *release* a thread's past at that address. A strong read that the
kernel looks at *sees* the releases there, and a fence after it *acquires* those within its scope.
"""

from collections import defaultdict

import numpy as np

from warpbook.simulator.access import Access, AccessKind, Fence, Scope
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.releases import Channel, Knowledge, Moment, Release

Channels = dict[tuple[Scope, int], Channel]
"""Of one address: by scope, and by the number of the block or cluster."""


class Handovers:
    def __init__(self) -> None:
        self.knowledge = Knowledge()
        self.release_scopes: set[Scope] = set()
        self._channels: dict[Region, dict[int, Channels]] = defaultdict(dict)

    def begin_batch(self, machine: Machine) -> None:
        self._machine, geometry = machine, machine.geometry
        self._unit_slots = {Scope.BLOCK: geometry.block_slots, Scope.GRID: 1 << 32}
        if geometry.cluster_blocks > 1:
            self._unit_slots[Scope.CLUSTER] = geometry.cluster_slots
        self.is_in_use = False
        self._fences: list[Moment | None] = [None]
        self._fenced: np.ndarray | None = None
        for region in [each for each in self._channels if each.space != "global"]:
            del self._channels[region]

    def _begin_use(self) -> None:
        if not self.is_in_use:
            self.is_in_use = True
            self._acquired = np.zeros(self._machine.slots, np.int64)
            # Each has a row for each scope, and a column for each slot.
            self._seen, self._last_fence, self._known_at_fence = np.zeros(
                (3, len(Scope), self._machine.slots), np.int64
            )

    def known(self, slots: np.ndarray, *, without_fence: bool) -> np.ndarray:
        """What these threads have acquired, or else all that they have seen as well."""
        if without_fence:
            return self._with_seen(slots, Scope.GRID)
        return self._acquired[slots]  # type: ignore[no-any-return]

    def widest_fence_since(self, thread: int, time: int) -> Scope | None:
        slot = thread - self._machine.first_thread
        if not self.is_in_use or slot < 0:
            return None
        last = {scope: self._fences[self._last_fence[scope, slot]] for scope in Scope}
        return max((s for s, fence in last.items() if fence and fence.time > time), default=None)

    def fence(self, slots: np.ndarray, fence: Fence, now: Moment) -> None:
        self._begin_use()
        if fence.acquires:
            self._acquired[slots] = self._with_seen(slots, fence.scope)
        if fence.releases:
            self.release_scopes.add(self._effective(fence.scope))
            self._last_fence[: fence.scope + 1, slots] = len(self._fences)
            self._known_at_fence[: fence.scope + 1, slots] = self._acquired[slots]
            self._fences.append(now)

    def share(self, slots: np.ndarray, teams: np.ndarray) -> None:
        """Threads that meet pass on what they know, and the fences that they have made."""
        if not self.is_in_use:
            return
        for known in (self._acquired, *self._seen):
            if known.any():
                known[slots] = self.knowledge.pool(known[slots], teams)
        if len(self._fences) > 1:
            times = np.array([each.time if each else 0 for each in self._fences], np.uint32)
            latest = times[self._last_fence[:, slots]]
            if self._fenced is None:
                self._fenced = np.zeros(self._last_fence.shape, np.uint32)
            if (self._fenced[:, slots] != latest).any():
                self._fenced = self._fenced.copy()  # releases keep the old one
                self._fenced[:, slots] = latest

    def overwrite(self, access: Access) -> None:
        """A store ends the chain of releases at its address. An atomic continues it."""
        if places := self._channels.get(access.region):
            offsets = np.fromiter(places, np.int64)
            words = access.indexes[:, None] + np.arange(access.mode.count)
            for offset in offsets[np.isin(offsets // access.mode.size, words)].tolist():
                del places[offset]

    def synchronize(self, access: Access, now: Moment) -> None:
        """See, acquire and release through the addresses of a strong access."""
        mode, places = access.mode, self._channels[access.region]
        may_release = mode.kind != AccessKind.LOAD and (mode.releases or len(self._fences) > 1)
        if not may_release and not (mode.is_looked_at and places):
            return
        self._begin_use()
        if mode.releases:
            self.release_scopes.add(self._effective(mode.scope))
        offsets = (access.indexes * mode.size).tolist()
        for slot, offset in zip(access.threads.tolist(), offsets, strict=True):
            if mode.is_looked_at and offset in places:
                self._see(places[offset], slot, mode.scope if mode.acquires else None)
            if mode.kind == AccessKind.STORE:
                places.pop(offset, None)  # of several threads' stores, the last one stays
            if may_release:
                own = mode.scope if mode.releases else None
                self._release(places.setdefault(offset, {}), slot, own, now)

    def _effective(self, scope: Scope) -> Scope:
        """In a launch without clusters, each block is one."""
        return scope if scope in self._unit_slots else Scope.BLOCK

    def _acquirable(self, scope: Scope) -> list[Scope]:
        """A wide release is in the narrower channels too, so those seldom add anything."""
        narrower = [each for each in sorted(self.release_scopes) if each < scope]
        return [self._effective(scope), *narrower]

    def _with_seen(self, slots: np.ndarray, scope: Scope) -> np.ndarray:
        known: np.ndarray = self._acquired[slots]
        for each in self._acquirable(scope):
            known = self.knowledge.join_each(known, self._seen[each, slots])
        return known

    def _see(self, channels: Channels, slot: int, acquire: Scope | None) -> None:
        thread, join = self._machine.first_thread + slot, self.knowledge.join
        acquirable = [] if acquire is None else self._acquirable(acquire)
        for scope, size in self._unit_slots.items():
            if channel := channels.get((scope, thread // size)):
                self._seen[scope, slot] = join(int(self._seen[scope, slot]), channel.knowledge)
                if scope in acquirable:
                    self._acquired[slot] = join(int(self._acquired[slot]), channel.knowledge)

    def _release(self, channels: Channels, slot: int, own: Scope | None, now: Moment) -> None:
        thread = self._machine.first_thread + slot
        for scope, size in self._unit_slots.items():
            fence = self._fences[self._last_fence[scope, slot]]
            known = self._known_at_fence[scope, slot]
            if own is not None and own >= scope:
                fence, known = now, self._acquired[slot]
            fenced = None if self._fenced is None else self._fenced[scope]
            if fence or fenced is not None:
                channel = channels.setdefault((scope, thread // size), Channel())
                release = Release(channel.count, thread, fence, now.clocks, fenced)
                self.knowledge.release(channel, release, int(known))
