"""The report of `warpbook prove`."""

from collections.abc import Iterator, Sequence

from warpbook.display.document import Code, Document, FileLink, Part, Text
from warpbook.proving.mutants import Change
from warpbook.proving.proofs import as_listing, proof_path
from warpbook.proving.prove import KILLED, Result
from warpbook.proving.verdicts import Outcome
from warpbook.words import listed, plural

_ABOUT_SURVIVORS = (
    "A mutant is the solution with one change. If one that passes is wrong for some input, a "
    "student's mistake can pass too: give the Problem a size, data or a budget that shows it. If "
    "it is still right, copy its entry into proof.toml, and say why."
)


def report(results: Sequence[Result]) -> Document:
    unsound = [result for result in results if not result.is_sound]
    parts = [part for result in unsound for part in _faults(result)]
    if any(result.unlisted_survivors for result in results):
        parts.append(Text(_ABOUT_SURVIVORS))
    parts += _summary(results)
    if unsound:
        return Document(
            f"Not proven: {len(unsound)} of {plural(len(results), 'puzzle')}", parts, "bad"
        )
    return Document(f"Proven: {plural(len(results), 'puzzle')}", parts, "good")


def _faults(result: Result) -> Iterator[Part]:
    name = result.puzzle.name
    yield Text(name, "bold")
    yield from map(Text, result.false_claims)
    for mutant in result.unlisted_survivors:
        yield Text(f"With {mutant.mistake} on line {mutant.line}, it still passes:")
        yield Code(as_listing(name, mutant.change))
    for mutant, verdict in result.unsettled_mutants:
        yield Text(f"With {mutant.mistake} on line {mutant.line}, it {verdict.outcome}:")
        yield _difference(mutant.change)
        yield Text(verdict.detail)
    for change, now in result.stale_listings:
        reason = f"it {now.outcome}" if now else "the solution has no such mutant"
        yield Text(f"This is listed as a survivor, but {reason}. Take it off the list:")
        yield _difference(change)
    if result.unlisted_survivors or result.stale_listings:
        yield FileLink("Survivors are listed in ", proof_path(result.puzzle))


def _difference(change: Change) -> Code:
    return Code(f"- {change.was}\n+ {change.now}", "diff")


def _summary(results: Sequence[Result]) -> Iterator[Text]:
    def count(*outcomes: Outcome) -> int:
        return sum(len(result.mutants_that(*outcomes)) for result in results)

    techniques = plural(sum(result.wrong_techniques for result in results), "wrong technique")
    variations = plural(sum(result.variations for result in results), "honest variation")
    solutions = plural(sum(result.solution_passes for result in results), "solution")
    yield Text(f"Passed: {solutions} and {variations}. Over budget: {techniques}.")
    unlisted = sum(len(result.unlisted_survivors) for result in results)
    shares = {
        "killed": count(*KILLED),
        "listed as survivors": count(Outcome.PASSES) - unlisted,
        "not listed": unlisted,
        "with the solution's own code": count(Outcome.SAME_CODE),
        "not compiling": count(Outcome.NO_BUILD),
        "that the simulator gave up on": count(Outcome.NOT_CHECKED),
        "with no firm verdict": count(Outcome.LUCKY, Outcome.BROKE),
    }
    if words := [f"{number:,} {what}" for what, number in shares.items() if number]:
        yield Text(f"{plural(count(*Outcome), 'mutant')}: {listed(words)}.")
    untried = {
        "wrong technique": [
            r for r in results if not r.wrong_techniques and r.puzzle.problem.budgets
        ],
        "honest variation": [r for r in results if not r.variations],
    }
    for what, lacking in untried.items():
        if names := [result.puzzle.name for result in lacking if result.is_sound]:
            yield Text(f"No {what} is under test for {listed(names)}. See proof.toml.", "dim")
