"""Puts a timing plot's curves together: measured on a card, or else recorded and estimated."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from warpbook.checking.kernel_names import compile_problem
from warpbook.checking.on_gpu import Device, usable_device
from warpbook.checking.report import Report
from warpbook.checking.simulated import Simulation
from warpbook.errors import ArgumentError, KernelError, SetupError, TooLargeError
from warpbook.estimating.card import H100
from warpbook.problem.ladder import Ladder
from warpbook.problem.problem import Problem
from warpbook.simulator.backend import SIMULATED_TARGETS
from warpbook.simulator.observers.counts import Counts
from warpbook.timing import history, records
from warpbook.timing.changes import difference
from warpbook.timing.estimated import Curve, estimate_curves, modelled_card
from warpbook.timing.measure import (
    SMALLEST_SIZE,
    Entry,
    Progress,
    card_facts,
    measure,
    moved_bytes,
    weightless,
)
from warpbook.timing.results import Benchmark, Role, Series
from warpbook.timing.shapes import outputs_at

_LARGEST_BYTES = 512 << 20
_LONGEST_REFERENCE_SECONDS = 0.5


@dataclass
class Lineup:
    """What a plot is to show."""

    checked: list[tuple[Entry, Report]] = field(default_factory=list)
    """The user's files, which are timed only if they pass."""
    trusted: list[Entry] = field(default_factory=list)
    """Solutions, which `records` has the timings of."""
    records: Path | None = None
    counted: Problem | None = None
    """Where there is no card, the costs of its budget's case are shown for the two below."""
    yours: tuple[Entry, Report] | None = None
    solution: Problem | None = None


def ladder_of(problem: Problem) -> Ladder:
    """Where it has no sizes, they double until the arrays are large or the reference is slow."""
    if problem.ladder is None:
        raise ArgumentError(f"{problem.name} has no timing plot.")
    if problem.ladder.sizes:
        return problem.ladder
    sizes, moved = [SMALLEST_SIZE], list[int]()
    while True:
        began = time.perf_counter()
        inputs = problem.ladder.inputs(weightless, sizes[-1])
        moved.append(moved_bytes(inputs, outputs_at(problem, inputs)))
        growth = moved[-1] / moved[-2] if len(moved) > 1 else 2
        is_slow = time.perf_counter() - began > _LONGEST_REFERENCE_SECONDS
        if is_slow or moved[-1] * growth > _LARGEST_BYTES or sizes[-1] >= _LARGEST_BYTES:
            return replace(problem.ladder, sizes=sizes[::-1][:: 1 + len(sizes) // 12][::-1])
        sizes.append(2 * sizes[-1])


def bench(lineup: Lineup, progress: Progress) -> Benchmark:
    everyone = [*lineup.trusted, *(entry for entry, _ in lineup.checked)]
    if len({entry.ladder.axis for entry in everyone}) > 1:
        raise ArgumentError("These are timed against different axes. Plot them apart.")
    notes, entries = list[str](), [*lineup.trusted, *library_entries(everyone)]
    if waiting := [entry.series.name for entry, report in lineup.checked if not report.passed]:
        notes.append(f"Only kernels that pass are timed. Not yet: your {', '.join(waiting)}.")
    device = usable_device(max(entry.problem.arch for entry in everyone), notes)
    passing = [
        replace(entry, builds=report.device_builds)
        for entry, report in lineup.checked
        if report.passed
    ]
    if device and not all(entry.builds for entry in passing):
        device = None
        notes.append("The GPU was not used. `wb.check` says why.")
    if device:
        entries = [*(_built(entry, device) for entry in entries), *passing]
        facts = card_facts()
        notes += measure(entries, progress)
        for entry in passing:
            _find_limits(entry)
    else:
        recorded = records.fill_from_records(entries, lineup.records) if lineup.records else None
        facts = recorded if recorded and any(e.series.points for e in entries) else modelled_card()
        unrecorded = [entry for entry in lineup.trusted if not entry.series.points]
        notes += estimate_curves([*unrecorded, *passing], progress)
        entries = [entry for entry in (*entries, *passing) if entry.series.points]
        if (unrecorded or passing) and facts.name != H100.name:
            notes.append(f"The estimates are for an H100, and the records from an {facts.name}.")
    if stale := [entry.series.name for entry in entries if entry.series.stale]:
        notes.append(
            f"Stale: {', '.join(stale)} changed after being recorded. "
            "On a GPU, `warpbook bench --record` records the timings again."
        )
    title = " and ".join(dict.fromkeys(entry.ladder.title for entry in everyone))
    series = [entry.series for entry in entries]
    result = Benchmark(title, everyone[0].ladder.axis, facts, device is None, series, notes=notes)
    for entry in (each for each in passing if each.series.points):
        _add_changes(result, entry, lineup)
    if device is None:
        _add_counts(result, lineup)
    return result


def library_entries(entries: Sequence[Entry]) -> list[Entry]:
    """One for each ladder that has a library."""
    by_ladder = {entry.ladder.name: entry for entry in entries if entry.ladder.library}
    libraries = []
    for name, entry in by_ladder.items():
        label = entry.ladder.library_name
        series = Series(label if len(by_ladder) == 1 else f"{label}, {name}", Role.LIBRARY)
        libraries.append(replace(entry, series=series))
    return libraries


def record(entries: Sequence[Entry], kept: Path, path: Path, progress: Progress) -> int:
    """Time the entries that `kept` lacks or has stale, and write them all. Returns how many."""
    arch = max(entry.problem.arch for entry in entries)
    device = usable_device(arch, [])
    if device is None:
        raise SetupError(f"Recording the timings takes a GPU of sm_{arch} or later.")
    entries = list({records.key(e): e for e in (*entries, *library_entries(entries))}.values())
    facts = records.fill_from_records(entries, kept)
    if facts is None or facts.name != device.name:  # the curves of a plot share one card
        facts, due = card_facts(), entries
    else:
        due = [entry for entry in entries if entry.series.stale or not entry.series.points]
    for entry in due:
        entry.series.points = []
    if notes := measure([_built(entry, device) for entry in due], progress):
        raise SetupError("Nothing was recorded. " + " ".join(notes))
    records.save(entries, facts, path)
    return len(due)


def _built(entry: Entry, device: Device) -> Entry:
    if entry.series.role is Role.LIBRARY:
        return entry
    problem = entry.problem
    return replace(entry, builds=compile_problem(problem, problem.read(), *device.targets))


def _find_limits(entry: Entry) -> None:
    """A card gives a time and no reason, so the end of a measured curve is estimated too."""
    with contextlib.suppress(KernelError, TooLargeError, ArgumentError):
        for point in entry.series.points[-1:]:
            entry.series.note_estimate(point.size, Curve(entry).at(point.size).estimate)


def _add_changes(result: Benchmark, entry: Entry, lineup: Lineup) -> None:
    now = entry.series
    if previous := history.previous_version(entry, result.card):
        result.series.append(previous)
        result.changes.append(
            f"Your last edit of {now.name}: {difference(now, previous, result.axis)}"
        )
    # An estimate is off by some percent, which would look like a difference from the solution.
    for solution in lineup.trusted:
        if now.estimated and (solution.series.name, now.role) == (now.name, Role.YOURS):
            ladder = replace(solution.ladder, sizes=[now.points[-1].size])
            alike = replace(solution, series=Series(now.name, Role.SOLUTION), ladder=ladder)
            estimate_curves([alike], lambda done, total: None)
            if words := difference(replace(now, limits={}), alike.series, result.axis):
                result.changes.append(f"Your {now.name} against the solution's estimate: {words}")


def _budget_counts(problem: Problem) -> Counts:
    """For a file that is known to pass, so the rest of its check is left out."""
    simulation = Simulation(problem, compile_problem(problem, problem.read(), *SIMULATED_TARGETS))
    case = problem.budgets[0].case
    simulation.run(problem.draw(case, 0), case.shifts)
    return simulation.trace.counts


def _add_counts(result: Benchmark, lineup: Lineup) -> None:
    problem = lineup.counted
    if problem is None or not problem.budgets:
        return
    if lineup.yours:
        entry, report = lineup.yours
        if report.counts or report.passed:
            result.counts["yours"] = report.counts or _budget_counts(entry.problem)
    if lineup.solution:
        result.counts["solution"] = _budget_counts(lineup.solution)
    result.budgeted = tuple(problem.budgets[0].limits)
    result.counted_on = f"{problem.name} on {problem.label(problem.budgets[0].case)}"
