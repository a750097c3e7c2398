"""What must be true of the answers to a puzzle, other than its mutants."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from warpbook.course.puzzle import Puzzle
from warpbook.proving.proofs import Proof
from warpbook.proving.rewrites import rewritten
from warpbook.proving.verdicts import Outcome, Verdict, verdict_on

SEEDS = (0, 1, 2)


class Role(StrEnum):
    SOLUTION = "solution"
    STARTER = "starter"
    WRONG_TECHNIQUE = "wrong technique"
    VARIATION = "variation"


_DEMANDS = {
    Role.SOLUTION: ("pass", [Outcome.PASSES]),
    Role.STARTER: ("fail", [Outcome.FAILS, Outcome.OVER_BUDGET, Outcome.NO_BUILD]),
    Role.WRONG_TECHNIQUE: ("be right and over budget", [Outcome.OVER_BUDGET]),
    Role.VARIATION: ("pass", [Outcome.PASSES]),
}


@dataclass(frozen=True)
class Claim:
    puzzle: Puzzle
    role: Role
    text: str
    about: str = ""

    def verdict(self) -> Verdict:
        seeds: Sequence[int] = SEEDS if self.role in (Role.SOLUTION, Role.STARTER) else SEEDS[:1]
        return verdict_on(self.puzzle.problem, self.text, seeds)

    def fault(self, verdict: Verdict) -> str:
        """Nothing, if the claim holds."""
        demand, outcomes = _DEMANDS[self.role]
        subject = f'The {self.role} "{self.about}"' if self.about else f"The {self.role}"
        if verdict.outcome not in outcomes:
            return f"{subject} should {demand}, and it {verdict.outcome}. {verdict.detail}".strip()
        if self.role is Role.SOLUTION and verdict.detail:
            return f"{subject} passes with a {verdict.detail}"
        return ""


def claims_about(puzzle: Puzzle, proof: Proof) -> list[Claim]:
    solution = puzzle.solution_text
    claims = [
        Claim(puzzle, Role.SOLUTION, solution),
        Claim(puzzle, Role.STARTER, puzzle.starter_text),
        *(Claim(puzzle, Role.WRONG_TECHNIQUE, a.text, a.about) for a in proof.wrong_techniques),
        *(Claim(puzzle, Role.VARIATION, a.text, a.about) for a in proof.variations),
    ]
    if not proof.variations and (reworded := rewritten(solution)) != solution:
        claims.append(Claim(puzzle, Role.VARIATION, reworded, "the solution, rewritten"))
    return claims
