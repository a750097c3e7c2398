"""Puts a timing plot's curves together: the learner's, the solution, earlier rungs and CuPy."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from warpbook.checking.check import check, usable_card
from warpbook.checking.report import Report
from warpbook.compiler.build import Target, build
from warpbook.compiler.source import read_source
from warpbook.course.catalog import PUZZLES, find
from warpbook.course.puzzle import Launcher, Puzzle
from warpbook.errors import ArgumentError, SetupError
from warpbook.timing import records
from warpbook.timing.measure import Entry, Progress, card_facts, measure
from warpbook.timing.results import Benchmark, Series

MAX_NAMES = 6


def bench(
    names: Sequence[str],
    progress: Progress,
    solution: bool = False,
    launch: Launcher | None = None,
) -> Benchmark:
    """With `solution`, the learner's files are left out. `launch` is for the last name."""
    puzzles = _timed_puzzles(names)
    last, entries, notes = puzzles[-1], _course_entries(puzzles), list[str]()
    reports = (
        [] if solution else [check(p.name, launch=launch if p is last else None) for p in puzzles]
    )
    if waiting := [report.name for report in reports if not report.passed]:
        notes.append(f"Only kernels that pass are timed. Not yet: your {', '.join(waiting)}.")
    card = usable_card(max(puzzles, key=lambda each: each.arch), notes)
    if card is None:
        facts = records.fill_from_records(entries)
    else:
        entries = [_built(entry, card.arch) for entry in entries]
        for puzzle, report in zip(puzzles, reports, strict=False):
            if report.passed:
                own_launch = launch if launch and puzzle is last else puzzle.launch
                entries.append(
                    Entry(Series(puzzle.name, "yours"), puzzle, report.gpu_build, own_launch)
                )
        facts = card_facts()
        notes += measure(entries, progress)
    if stale := [entry.series.name for entry in entries if entry.series.stale]:
        notes.append(
            f"Stale: {', '.join(stale)} changed after being recorded. "
            "On a GPU, `warpbook bench --record` records the timings again."
        )
    title = " and ".join(dict.fromkeys(entry.ladder.title for entry in entries))
    series = [entry.series for entry in entries]
    result = Benchmark(title, entries[0].ladder.axis, facts, card is None, series, notes=notes)
    if card is None:
        _add_counts(result, puzzles, reports)
    return result


def record(progress: Progress, path: Path) -> None:
    card = usable_card(max(PUZZLES.values(), key=lambda each: each.arch), [])
    if card is None:
        raise SetupError("Recording the timings takes a GPU of sm_90 or later.")
    entries = [
        entry for each in PUZZLES.values() if each.ladder for entry in _course_entries([each])
    ]
    entries = [_built(entry, card.arch) for entry in records.distinct(entries)]
    facts = card_facts()
    if notes := measure(entries, progress):
        raise SetupError("Nothing was recorded. " + " ".join(notes))
    records.save(entries, facts, path)


def _timed_puzzles(names: Sequence[str]) -> list[Puzzle]:
    puzzles = list(dict.fromkeys(map(find, names)))
    if not 1 <= len(puzzles) <= MAX_NAMES:
        raise ArgumentError(f"bench takes the names of 1 to {MAX_NAMES} puzzles.")
    for puzzle in puzzles:
        if puzzle.ladder is None:
            timed = [p.name for p in PUZZLES.values() if p.ladder and p.chapter == puzzle.chapter]
            raise ArgumentError(
                f"{puzzle.name} has no timing plot. In its chapter: {', '.join(timed)}."
            )
    if len({puzzle.ladder.axis for puzzle in puzzles if puzzle.ladder}) > 1:
        raise ArgumentError("These puzzles are timed against different axes. Plot them apart.")
    return puzzles


def _course_entries(puzzles: list[Puzzle]) -> list[Entry]:
    """One puzzle brings its earlier rungs along. Several are their own company."""
    rungs = puzzles[0].rungs if len(puzzles) == 1 else ()
    entries = [Entry(Series(name, "rung"), puzzles[0]) for name in rungs]
    entries += [Entry(Series(puzzle.name, "solution"), puzzle) for puzzle in puzzles]
    problems = {puzzle.ladder.name: puzzle for puzzle in puzzles if puzzle.ladder}
    for name, puzzle in problems.items():
        entries.append(
            Entry(Series("CuPy" if len(problems) == 1 else f"CuPy, {name}", "library"), puzzle)
        )
    return entries


def _built(entry: Entry, arch: int) -> Entry:
    if entry.series.role == "library":
        return entry
    puzzle = PUZZLES[entry.series.name]
    (built,) = build(read_source(puzzle.solution_path), puzzle.kernels, Target(arch))
    return replace(entry, build=built, launch=puzzle.launch)


def _add_counts(result: Benchmark, puzzles: list[Puzzle], reports: list[Report]) -> None:
    """Counts are comparable only on the same input, so they are for the last puzzle alone."""
    last = puzzles[-1]
    for label, report in (
        ("yours", reports[-1] if reports else None),
        ("solution", check(last.name, solution=True)),
    ):
        if report and report.counts:
            result.counts[label] = report.counts
    result.budgeted = tuple(limit.measure for limit in last.budget.limits)
    result.counted_on = f"{last.name} on {last.budget.case.label}"
