"""Puts every claim about some puzzles to the test, and every mutant of their solutions."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from warpbook.checking.kernel_names import kernel_names
from warpbook.course.course import Course
from warpbook.course.puzzle import Puzzle
from warpbook.proving.claims import SEEDS, Claim, Role, claims_about
from warpbook.proving.mistakes import NARROW_INTEGER
from warpbook.proving.mutants import Change, Mutant, mutants_of
from warpbook.proving.pool import Pool, Task
from warpbook.proving.proofs import Proof, read_proof
from warpbook.proving.verdicts import Outcome, Verdict, verdict_on_mutant

KILLED = (Outcome.FAILS, Outcome.OVER_BUDGET)


@dataclass
class Result:
    puzzle: Puzzle
    proof: Proof
    claims: list[tuple[Claim, Verdict]] = field(default_factory=list)
    mutants: list[tuple[Mutant, Verdict]] = field(default_factory=list)

    @property
    def solution_passes(self) -> bool:
        return self._count(Role.SOLUTION, Outcome.PASSES) > 0

    @property
    def wrong_techniques(self) -> int:
        """A starter that is right and over budget is one."""
        roles = (Role.STARTER, Role.WRONG_TECHNIQUE)
        return sum(self._count(role, Outcome.OVER_BUDGET) for role in roles)

    @property
    def variations(self) -> int:
        return self._count(Role.VARIATION, Outcome.PASSES)

    @property
    def false_claims(self) -> list[str]:
        return [fault for claim, verdict in self.claims if (fault := claim.fault(verdict))]

    @property
    def unlisted_survivors(self) -> list[Mutant]:
        listed = {change.key for change in self.proof.survivors}
        return [each for each in self.mutants_that(Outcome.PASSES) if each.change.key not in listed]

    @property
    def unsettled_mutants(self) -> list[tuple[Mutant, Verdict]]:
        """No listing excuses these."""
        return [each for each in self.mutants if each[1].outcome in (Outcome.LUCKY, Outcome.BROKE)]

    @property
    def stale_listings(self) -> list[tuple[Change, Verdict | None]]:
        """With None where the solution has no such mutant."""
        if not self.solution_passes:
            return []
        verdicts = {mutant.change.key: verdict for mutant, verdict in self.mutants}
        found = [(change, verdicts.get(change.key)) for change in self.proof.survivors]
        # Which mutants give the solution's own code differs from compiler to compiler.
        passing = (Outcome.PASSES, Outcome.SAME_CODE)
        return [(change, now) for change, now in found if not now or now.outcome not in passing]

    @property
    def is_sound(self) -> bool:
        mutant_faults = self.unlisted_survivors or self.unsettled_mutants or self.stale_listings
        return not self.false_claims and not mutant_faults

    def mutants_that(self, *outcomes: Outcome) -> list[Mutant]:
        return [mutant for mutant, verdict in self.mutants if verdict.outcome in outcomes]

    def _count(self, role: Role, outcome: Outcome) -> int:
        return sum((c.role, verdict.outcome) == (role, outcome) for c, verdict in self.claims)


def prove(
    course: Course,
    puzzles: Sequence[Puzzle],
    *,
    processes: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Result]:
    """Mutants of a solution that does not pass would show nothing, so they are left out."""
    for puzzle in puzzles:
        puzzle.require_solution()
    results = {puzzle: Result(puzzle, read_proof(course, puzzle)) for puzzle in puzzles}
    claims = [claim for each in results.values() for claim in claims_about(each.puzzle, each.proof)]
    mutants = [(puzzle, each) for puzzle in results for each in mutants_of(puzzle.solution_text)]
    total, done = len(claims) + len(mutants), count(1)
    with closing(Pool(processes, lambda: progress(next(done), total))) as pool:
        verdicts = pool.verdicts([claim.verdict for claim in claims])
        for claim, verdict in zip(claims, verdicts, strict=True):
            results[claim.puzzle].claims.append((claim, verdict))
        mutants = [(puzzle, each) for puzzle, each in mutants if results[puzzle].solution_passes]
        total = len(claims) + len(mutants)
        verdicts = pool.verdicts(_tasks(mutants))
        for (puzzle, mutant), verdict in zip(mutants, verdicts, strict=True):
            results[puzzle].mutants.append((mutant, verdict))
    return list(results.values())


def _tasks(mutants: Sequence[tuple[Puzzle, Mutant]]) -> list[Task]:
    # Finding the kernels' names takes about as long as killing a mutant, so it is done once.
    problems = {
        puzzle: puzzle.problem.changed(kernels=kernel_names(puzzle.problem))
        for puzzle in {puzzle for puzzle, _ in mutants}
    }
    return [partial(verdict_on_mutant, problems[p], m.text, _seeds(m)) for p, m in mutants]


def _seeds(mutant: Mutant) -> Sequence[int]:
    """A narrow integer fails by the size of a case, whatever its data, and on the slowest cases."""
    return SEEDS[:1] if mutant.mistake == NARROW_INTEGER else SEEDS
