"""The declaration of a puzzle, and the starter that follows from it."""

import difflib
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from warpbook.course.budget import Budget
from warpbook.course.cases import Case
from warpbook.course.jobs.base import Job
from warpbook.course.ladders import Ladder
from warpbook.files import course_root

Launcher = Callable[..., None]

_YOUR_CODE = re.compile(
    r"^(?P<open>(?P<indent> *)// YOUR CODE STARTS HERE\n)(?P<answer>.*?)"
    r"(?P<close>^ *// YOUR CODE ENDS HERE\n)",
    re.MULTILINE | re.DOTALL,
)


def _code_lines(text: str) -> list[str]:
    return [code for line in text.splitlines() if (code := line.partition("//")[0].strip())]


@dataclass(frozen=True, eq=False)
class Puzzle:
    name: str
    chapter: str
    title: str
    task: str
    job: Job
    launch: Launcher
    starter: str | Sequence[str]
    """What stands in place of the answer: one text for each bracketed part of the solution."""
    cases: Sequence[Case]
    """Small enough to simulate, smallest first."""
    large_cases: Sequence[Case]
    """Only for a GPU."""
    budget: Budget
    picture: Case
    view: str
    hints: Sequence[str]
    explanation: str
    kernel_names: Sequence[str] = ()
    ladder: Ladder | None = None
    rungs: Sequence[str] = ()
    """The earlier puzzles that its timing is shown beside."""
    arch: int = 75
    repeats: bool = False
    """Whether a second launch must give the same bits as the first."""
    host_is_puzzle: bool = False
    more_budgets: Sequence[Budget] = ()
    """On other inputs, where the host code has to choose well for each."""

    @property
    def kernels(self) -> tuple[str, ...]:
        return tuple(self.kernel_names or (self.name,))

    @property
    def file(self) -> Path:
        """Its place under cuda_src/puzzles/ and cuda_src/solutions/."""
        return Path(self.chapter, f"{self.name}.cu")

    @property
    def solution_path(self) -> Path:
        return course_root() / "cuda_src" / "solutions" / self.file

    @property
    def solution_text(self) -> str:
        return self.solution_path.read_text(encoding="utf-8")

    @property
    def starter_text(self) -> str:
        return self.with_answer(self.starter)

    @property
    def answer_lines(self) -> int:
        """How many lines of code the solution adds to the starter, or changes in it."""
        diff = difflib.ndiff(_code_lines(self.starter_text), _code_lines(self.solution_text))
        return sum(line.startswith("+") for line in diff)

    def with_answer(self, answer: str | Sequence[str]) -> str:
        """The file, with these texts between its pairs of markers."""
        parts = iter([answer] if isinstance(answer, str) else answer)

        def replace(match: re.Match[str]) -> str:
            text = textwrap.dedent(next(parts)).strip() + "\n"
            return match["open"] + textwrap.indent(text, match["indent"]) + match["close"]

        return _YOUR_CODE.sub(replace, self.solution_text)
