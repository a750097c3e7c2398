"""Finds two accesses to one place, one of them a write, with nothing to order them.

Running in lockstep gives most racy kernels the right answer, so the answer is no guide. Instead
each word remembers who touched it and when. docs/races.md has the invariants, and an example.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from warpbook.findings import Kind, Location
from warpbook.simulator.access import Access, AccessKind, Scope
from warpbook.simulator.blocks import FlowGraph
from warpbook.simulator.dataflow import may_feed_swap
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.conflicts import Conflict, Role, Site, role_of, safe_within
from warpbook.simulator.observers.history import History, Looks, stamp, thread_of, time_of
from warpbook.simulator.observers.ordering import Ordering
from warpbook.simulator.observers.releases import Moment
from warpbook.simulator.ptx import Instruction

_SITES_PER_CHECK = 4


@dataclass(frozen=True)
class _Word:
    """One word of a vector access, for each of its threads."""

    access: Access
    number: int
    index: np.ndarray
    threads: np.ndarray


@dataclass(frozen=True)
class _Load:
    site: Site
    index: np.ndarray
    graph: FlowGraph
    instruction: Instruction


class Races(Ordering):
    def __init__(self, written: set[str], *, hands_over: bool = False) -> None:
        """No read of a global array that is not among `written` can be part of a race.

        `hands_over` says that flags may order accesses, which takes a longer memory.
        """
        super().__init__()
        self.may_be_speculative: set[tuple[int, ...]] = set()
        """The lines of the races whose load an optimizer could have added or widened."""
        self._written = written
        self._hands_over = hands_over
        self._sites: dict[int, Site] = {}
        """By time."""
        self._histories: dict[Region, dict[Role, History]] = defaultdict(dict)
        self._races: dict[tuple[Site, Site], tuple[str, Location]] = {}
        self._seeds: set[Site] = set()
        """Loads that give a loop of compare-and-swaps its first guess."""

    def begin_batch(self, machine: Machine) -> None:
        super().begin_batch(machine)
        for region in [each for each in self._histories if each.space != "global"]:
            del self._histories[region]
        self._last_load: dict[Region, _Load] = {}
        self._looks = Looks(machine)
        self._remote_time = np.zeros(machine.slots, np.int64)
        """Each thread's last use of another block's shared memory."""
        self._met_cluster = np.zeros(machine.slots, bool)

    def cluster_wait(self, machine: Machine, threads: np.ndarray) -> None:
        super().cluster_wait(machine, threads)
        self._met_cluster[threads] = True

    def end_batch(self, machine: Machine) -> None:
        synced = 0 if self.clocks.clusters is None else self.clocks.clusters
        late = np.flatnonzero(self._remote_time > synced)
        if late.size and not machine.storage.dropped:
            machine.report(
                Kind.RACE,
                f"{machine.describe(late)} uses the shared memory of another block, which may "
                "have exited by then. Put another cluster.sync() after it.",
                [self._sites[self._remote_time[late[0]]].line],
            )

    def end_launch(self, machine: Machine) -> None:
        for sites, (message, location) in self._races.items():
            operations = {site.mode.operation for site in sites}
            if not ("cas" in operations and self._seeds.intersection(sites)):
                machine.report(Kind.RACE, message, [site.line for site in sites], location)

    def access(self, access: Access) -> None:
        machine, region, mode = self._machine, access.region, access.mode
        is_load = mode.kind == AccessKind.LOAD
        if is_load and region.space == "global" and region.name not in self._written:
            return
        if machine.storage.dropped:
            return
        self.time += 1
        site = self._sites[self.time] = Site(machine.line, mode)
        if access.remote:
            self._note_remote(access)
        if mode.kind == AccessKind.STORE:
            self.handovers.overwrite(access)
        if mode.strong:
            self.handovers.synchronize(access, Moment(self.time, self.clocks))
        if region.is_internal:
            return
        self._note_seed(access, site)
        role, threads = role_of(access), access.threads + machine.first_thread
        for number in range(mode.count):
            index = access.indexes + number if number else access.indexes
            word = _Word(access, number, index, threads)
            for other, history in self._histories[region].items():
                safe = safe_within(role, other)
                if safe != Scope.GRID and history.newest > self._floor(region):
                    self._check(word, other, history, safe)
            self._record(word, role)

    def _note_remote(self, access: Access) -> None:
        owners = access.indexes * access.mode.size // access.region.stride
        foreign = owners != access.pick(access.group.blocks)
        visitors = access.threads[foreign]
        self._remote_time[visitors] = self.time
        if not self._met_cluster[visitors].all():
            self._machine.report(
                Kind.RACE,
                f"{self._machine.describe(visitors)} uses the shared memory of another block, "
                "which may not have started yet. Put a cluster.sync() before it.",
            )

    def _note_seed(self, access: Access, site: Site) -> None:
        machine, mode = self._machine, access.mode
        if mode.kind == AccessKind.LOAD:
            load = _Load(site, access.index, machine.frame.graph, machine.instruction)
            self._last_load[access.region] = load
        elif mode.operation == "cas" and mode.is_looked_at and access.region in self._last_load:
            load = self._last_load.pop(access.region)
            if np.isin(access.index, load.index).all() and may_feed_swap(
                load.graph, load.instruction
            ):
                self._seeds.add(load.site)

    def _floor(self, region: Region) -> int:
        """Accesses up to this time are over for everybody who can reach the region."""
        private = region.space == "shared" and self._machine.geometry.cluster_blocks == 1
        return self.settled if private else 0

    def _check(self, word: _Word, other: Role, history: History, safe: Scope | None) -> None:
        mode, threads = word.access.mode, word.threads
        floor, everyone = self._floor(word.access.region), np.arange(threads.size)
        kept = ((everyone, column[word.index]) for column in history.columns(mode.size))
        # Barriers nest, so among them the two stamps that a word keeps stand for all the others.
        is_nested = safe is None and not self.handovers.is_in_use
        for at, stamps in chain(kept, () if is_nested else history.logged(mode.size, word.index)):
            later = threads if at is everyone else threads[at]
            pairs = np.flatnonzero((time_of(stamps) > floor) & (thread_of(stamps) != later))
            if pairs.size:
                pairs = pairs[self._need_order(word, at[pairs], stamps[pairs], other, safe)]
            if pairs.size:
                earlier, time = thread_of(stamps[pairs]), time_of(stamps[pairs])
                races = pairs[self.unordered(earlier, time, later[pairs], is_strong=mode.strong)]
                _, firsts = np.unique(time_of(stamps[races]), return_index=True)
                for race in races[firsts[:_SITES_PER_CHECK]]:
                    self._found(word, at[race], int(stamps[race]), int(later[race]))

    def _need_order(
        self, word: _Word, at: np.ndarray, stamps: np.ndarray, other: Role, safe: Scope | None
    ) -> Any:
        machine, access = self._machine, word.access
        region, size, index, threads = access.region, access.mode.size, word.index, word.threads
        needed = np.ones(at.size, bool)
        if safe is not None:
            return machine.geometry.apart(thread_of(stamps), threads[at]) > safe
        if other.kind == access.mode.kind == AccessKind.STORE:
            # Stores of one and the same value give that value in any order.
            held = region.words(size)[region.word_index(index, size)]
            needed &= (held != access.values[word.number])[at]
        if other.scope is not None and other.kind != AccessKind.LOAD:
            time = time_of(stamps)
            needed &= ~self._looks.have_seen(access, index[at], time, threads[at], self.clocks)
        return needed

    def _record(self, word: _Word, role: Role) -> None:
        access, threads = word.access, word.threads
        region, mode = access.region, access.mode
        histories = self._histories[region]
        if role not in histories:
            histories[role] = History(region, mode.size, keeps_log=self._hands_over)
        history = histories[role]
        stamps = stamp(self.time, threads)
        winners = history.record(mode.size, word.index, stamps, self.clocks, self._floor(region))
        if mode.is_looked_at and not word.number:
            self._looks.record(access, stamps, winners)
        safe = safe_within(role, role)
        if safe == Scope.GRID:
            return
        # The threads of this one access may race with each other.
        losers = np.flatnonzero(winners != stamps)
        rivals = thread_of(winners[losers])
        if safe is not None:
            losers = losers[self._machine.geometry.apart(threads[losers], rivals) > safe]
        elif losers.size:
            values = access.each(access.values[word.number])
            losers = losers[values[losers] != values[np.searchsorted(threads, rivals)]]
        for loser in losers[:1]:
            self._found(word, loser, int(stamps[loser]), int(thread_of(winners[loser])))

    def _found(self, word: _Word, at: int, earlier: int, thread: int) -> None:
        first, second = self._sites[time_of(earlier)], self._sites[self.time]
        if (first, second) in self._races:
            return
        geometry, region, other = self._machine.geometry, word.access.region, thread_of(earlier)
        pair = (np.array([each]) for each in (other, time_of(earlier), thread))
        is_store = second.mode.kind == AccessKind.STORE
        conflict = Conflict(
            first=first,
            second=second,
            space=region.space,
            apart=Scope(int(geometry.apart(other, thread))),
            in_one_warp=other >> 5 == thread >> 5,
            is_crowded=is_store and bool(np.count_nonzero(word.index == word.index[at]) > 1),
            lacks_only_acquire=not self.unordered(*pair, is_strong=True).size,
            has_fences=bool(self.handovers.release_scopes),
            first_fence=self.handovers.widest_fence_since(other, time_of(earlier)),
        )
        byte = region.byte(int(word.index[at]) * second.mode.size)
        message = (
            f"{geometry.describe(other)} {first.mode.verb} {region.describe(byte)} (line "
            f"{first.line}) and {geometry.describe(thread)} {second.mode.verb} it (line "
            f"{second.line}), and nothing decides which comes first. {conflict.advice()}"
        )
        location = Location(region.name, byte, thread // geometry.block_slots, (other, thread))
        self._races[first, second] = (message, location)
        plain = {site.mode.kind for site in (first, second) if not site.mode.strong}
        # An optimizer adds a load only where it knows that the memory is there.
        if plain == {AccessKind.LOAD, AccessKind.STORE} and region.space == "shared":
            self.may_be_speculative.add(tuple(sorted({first.line, second.line} - {0})))
