"""What one thread hands to another through a flag. docs/races.md has the invariants."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from warpbook.simulator.observers.clocks import Clocks


@dataclass(frozen=True)
class Moment:
    time: int
    clocks: Clocks


@dataclass(frozen=True)
class Release:
    number: int
    """Its place among its channel's releases."""
    thread: int
    fence: Moment | None
    """The thread's own last fence that is wide enough for the channel."""
    clocks: Clocks
    fenced: np.ndarray | None
    """For each slot, the time of the last such fence that it made before a barrier."""

    def covers(self, earlier: np.ndarray, time: np.ndarray) -> Any:
        """Whether it hands over what the threads `earlier` did at `time`."""
        covered = np.zeros(earlier.size, bool)
        if self.fence:
            covered = self.fence.clocks.orders(earlier, time, self.thread)
            covered &= time <= self.fence.time
        if self.fenced is not None:
            fenced = self.fenced.take(earlier - self.clocks.first_thread, mode="clip")
            covered |= (time <= fenced) & self.clocks.orders(earlier, fenced, self.thread)
        return covered


@dataclass(eq=False)
class Channel:
    """The releases at one address that reach one block, one cluster or the whole grid."""

    releases: dict[int, list[Release]] = field(default_factory=dict)
    """By the releasing thread's cluster."""
    count: int = 0
    knowledge: int = 0
    """What a thread learns by acquiring it now."""


class Knowledge:
    """Numbers the distinct states of knowledge: how many of each channel's releases are seen."""

    def __init__(self) -> None:
        self.states: list[dict[Channel, int]] = [{}]
        self._numbers: dict[frozenset[tuple[Channel, int]], int] = {frozenset(): 0}

    def number(self, state: dict[Channel, int]) -> int:
        number = self._numbers.setdefault(frozenset(state.items()), len(self.states))
        if number == len(self.states):
            self.states.append(state)
        return number

    def join(self, first: int, second: int) -> int:
        if first == second or not first or not second:
            return first or second
        state = dict(self.states[first])
        for channel, count in self.states[second].items():
            state[channel] = max(count, state.get(channel, 0))
        return self.number(state)

    def join_each(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if not first.any() or not second.any():
            return first | second  # type: ignore[no-any-return]
        pairs, which = np.unique(first << 32 | second, return_inverse=True)
        return np.array([self.join(*divmod(pair, 1 << 32)) for pair in pairs.tolist()])[which]

    def pool(self, known: np.ndarray, teams: np.ndarray) -> np.ndarray:
        """For each thread, what its whole team knows."""
        pooled = [0] * (int(teams.max()) + 1)
        for pair in np.unique((teams << 32 | known)[known > 0]).tolist():
            team, state = divmod(pair, 1 << 32)
            pooled[team] = self.join(pooled[team], state)
        return np.array(pooled)[teams]  # type: ignore[no-any-return]

    def release(self, channel: Channel, release: Release, known: int) -> None:
        cluster = release.thread // release.clocks.geometry.cluster_slots
        channel.releases.setdefault(cluster, []).append(release)
        channel.count += 1
        inherited = self.states[self.join(channel.knowledge, known)]
        channel.knowledge = self.number({**inherited, channel: channel.count})

    def first_uncovered(
        self, known: np.ndarray, earlier: np.ndarray, time: np.ndarray, cluster_slots: int
    ) -> np.ndarray:
        """Some of the accesses that `known` does not cover, by position; none if it covers all."""
        keys = known << 32 | earlier // cluster_slots
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        for key, part in zip(distinct.tolist(), np.split(order, starts[1:]), strict=True):
            state, cluster = divmod(key, 1 << 32)
            for channel, count in self.states[state].items():
                for release in reversed(channel.releases.get(cluster, [])):
                    if release.number < count and part.size:
                        part = part[~release.covers(earlier[part], time[part])]
            if part.size:
                return part
        return order[:0]
