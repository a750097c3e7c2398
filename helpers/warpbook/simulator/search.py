"""The runs that make up one launch: optimized for its results and costs, and unoptimized for the
faults that the optimizer would have deleted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from warpbook.backend import Launch, limit_printed
from warpbook.compiler.signature import Signature
from warpbook.findings import Finding, Kind
from warpbook.simulator import batches
from warpbook.simulator.launch import LoadedModule
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.observers.communication import Communication
from warpbook.simulator.observers.counts import Counting
from warpbook.simulator.observers.races import Races
from warpbook.simulator.observers.unset import UnsetValues
from warpbook.simulator.schedule import LOCKSTEP, OTHER_SCHEDULES, Schedule
from warpbook.simulator.trace import Trace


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
    """The steps that a batch of blocks may take, if fewer than the simulator's own limit."""

    def run(self, module: LoadedModule, signature: Signature, launch: Launch) -> Trace:
        counting, talk = Counting(), Communication()
        run = partial(batches.run, schedule=self.schedules[0], step_limit=self.step_limit)
        machine = (module.debug if self.as_written else module.optimized).prepare(signature, launch)
        run(machine, [counting, talk, *self.observers])
        findings = list(machine.findings.values())
        if self.find_faults:
            if not any(each.kind == Kind.ENDLESS for each in findings):  # no need to wait twice
                debug = module.debug.prepare(signature, launch)
                has_tagger = any(isinstance(each, UnsetValues) for each in self.written_observers)
                unset = [] if has_tagger else [UnsetValues()]
                run(debug, [Races(machine.storage.written()), *unset, *self.written_observers])
                findings = _merge(findings, list(debug.findings.values()))
            findings = [*module.proven_faults, *findings]
        machine.storage.commit()
        output = limit_printed("".join(machine.printed))
        return Trace(findings, counting.total(), output, launches=1, communicates=talk.communicates)


FULL_SEARCH = Search()


def _merge(optimized: list[Finding], written: list[Finding]) -> list[Finding]:
    if any(each.kind != Kind.UNSUPPORTED for each in written):
        return written
    # Barriers and masks are judged as written, not as the optimizer rearranged them.
    others = (each for each in optimized if each.kind not in (Kind.BARRIER, Kind.WARP_MASK))
    return [*written, *(each for each in others if each not in written)]
