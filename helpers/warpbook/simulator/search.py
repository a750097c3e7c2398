"""The runs that make up one launch: optimized for its results and costs, unoptimized for the
faults that the optimizer would have deleted, and in other orders if its threads communicate."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from warpbook.backend import Launch, limit_printed
from warpbook.compiler.signature import Signature
from warpbook.findings import Finding, Kind
from warpbook.simulator import batches
from warpbook.simulator.launch import LoadedBuild, LoadedModule
from warpbook.simulator.machine import Machine
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.observers.communication import Communication
from warpbook.simulator.observers.counts import Counting
from warpbook.simulator.observers.races import Races
from warpbook.simulator.observers.unset import UnsetValues
from warpbook.simulator.schedule import LOCKSTEP, OTHER_SCHEDULES, Schedule
from warpbook.simulator.scheduler import StepLimit
from warpbook.simulator.trace import Trace

# The optimizer may compute with an unset value that it then drops, and may rearrange branches.
_JUDGED_AS_WRITTEN = (Kind.UNINITIALIZED, Kind.BARRIER, Kind.WARP_MASK)
_IN_A_SECOND_LAUNCH = (
    "in a second launch with the same arguments, on what the first left in the file's __device__ "
    "variables"
)


@dataclass(frozen=True, kw_only=True)
class Search:
    """How closely a launch is looked at."""

    find_faults: bool = True
    """Without it one build runs, and only what stops an access or the launch is found."""
    as_written: bool = False
    """Take the results from the unoptimized build."""
    observers: Sequence[Observer] = ()
    """They watch the run that gives the results."""
    written_observers: Sequence[Observer] = ()
    """They watch the search of the unoptimized build. A tagger among them is an UnsetValues."""
    schedules: Sequence[Schedule] = (LOCKSTEP, *OTHER_SCHEDULES)
    """The first gives the results. The rest are searched for faults, if the launch communicates."""
    step_limit: int | None = None
    """The steps that a batch of blocks may take, in place of the simulator's own limit."""
    over_limit: Kind = Kind.ENDLESS
    """What it counts as to pass `step_limit`. The message says only that it was passed."""

    def run(self, module: LoadedModule, signature: Signature, launch: Launch) -> Trace:
        counting, talk = Counting(), Communication()
        machine = (module.debug if self.as_written else module.optimized).prepare(signature, launch)
        findings = self.run_build(machine, [counting, talk, *self.observers], self.schedules[0])
        if self.find_faults:
            if not machine.is_unfinished:  # no need to wait twice
                findings = _Faults(self, module, signature, launch, machine, talk).find()
            findings = [*module.proven_faults, *findings]
        machine.storage.commit()
        output = limit_printed("".join(machine.printed))
        return Trace(findings, counting.total(), output, launches=1, communicates=talk.communicates)

    def run_build(
        self, machine: Machine, observers: Sequence[Observer], schedule: Schedule
    ) -> list[Finding]:
        limit = None if self.step_limit is None else StepLimit(self.step_limit, self.over_limit)
        batches.run(machine, observers, schedule=schedule, limit=limit)
        return list(machine.findings.values())


FULL_SEARCH = Search()


@dataclass
class _Faults:
    """The runs that look for faults. Each starts from the memory that the launch was given."""

    search: Search
    module: LoadedModule
    signature: Signature
    launch: Launch
    first: Machine
    """The run that gave the results."""
    talk: Communication

    def __post_init__(self) -> None:
        self._written = self.first.storage.written()

    def find(self) -> list[Finding]:
        return next(filter(None, self._searches()), [])

    def _searches(self) -> Iterator[list[Finding]]:
        schedule, *others = self.search.schedules
        talk = Communication()
        written, _ = self._run(self.module.debug, schedule, [talk, *self.search.written_observers])
        yield _merge(list(self.first.findings.values()), written)
        if self.talk.waits != talk.waits:
            found, _ = self._run(self.module.optimized, schedule)
            yield _seen(found, "in the optimized build, which is the one that a card runs")
        if self.talk.communicates or self.talk.may_hand_over:
            # Only with the calls inlined does it show what becomes of a flag's value.
            yield self._run(self.module.optimized, schedule)[1]
        if not self.talk.communicates:
            return
        for other in others:
            found, certain = self._run(self.module.optimized, other)
            if found and not certain:
                certain, _ = self._run(self.module.debug, other)
            split = ", where __activemask() names only a part of the warp, as it may"
            yield _seen(certain, other.label + (split if self.talk.reads_active_mask else ""))
        if others:
            yield _seen(self._launch_again([schedule, *others]), _IN_A_SECOND_LAUNCH)

    def _run(
        self, build: LoadedBuild, schedule: Schedule, observers: Sequence[Observer] = ()
    ) -> tuple[list[Finding], list[Finding]]:
        """All the findings, and those of them that no legal optimization could have caused."""
        machine = build.prepare(self.signature, self.launch)
        races = Races(self._written, hands_over=self.talk.communicates or self.talk.may_hand_over)
        if not any(isinstance(each, UnsetValues) for each in observers):
            observers = [UnsetValues(), *observers]
        found = self.search.run_build(machine, [races, *observers], schedule)
        certain = [
            each
            for each in found
            if each.kind not in _JUDGED_AS_WRITTEN and each.lines not in races.may_be_speculative
        ]
        return found, certain

    def _launch_again(self, schedules: Sequence[Schedule]) -> list[Finding]:
        """Only where nothing else, the host or another kernel, could reset the variables."""
        storage, build = self.first.storage, self.module.optimized
        left = {
            number: region.data
            for number, region in storage.regions.items()
            if number in storage.program.addresses.variables
            and (region.data != region.source).any()
        }
        kernels = len(re.findall(r"\b__global__\b", build.build.source.code))
        if not left or kernels > 1 or storage.host_sets_variables or self.search.as_written:
            return []
        for schedule in schedules:
            _, certain = self._run(build, schedule, [_Leftovers(left)])
            # A count that runs on past an array may be meant to: the arguments would differ too.
            if found := [each for each in certain if each.kind in (Kind.RACE, Kind.ENDLESS)]:
                return found
        return []


@dataclass
class _Leftovers(Observer):
    """Starts a run with other bytes in some regions."""

    by_number: dict[int, np.ndarray]

    def begin_batch(self, machine: Machine) -> None:
        if machine.first_block == 0:
            for number, data in self.by_number.items():
                region = machine.storage.region(number)
                assert region
                region.prepare_to_write()
                region.data[:] = data


def _seen(findings: list[Finding], where: str) -> list[Finding]:
    return [replace(each, message=f"{each.message} This was seen {where}.") for each in findings]


def _merge(optimized: list[Finding], written: list[Finding]) -> list[Finding]:
    if any(each.kind != Kind.UNSUPPORTED for each in written):
        return written
    others = (each for each in optimized if each.kind not in (Kind.BARRIER, Kind.WARP_MASK))
    return [*written, *(each for each in others if each not in written)]
