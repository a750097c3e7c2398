"""A puzzle: a Problem with its teaching text, and the starter that follows from its solution."""

import difflib
import re
import textwrap
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Self

from warpbook.compiler.tokens import tokens
from warpbook.errors import ProblemError
from warpbook.problem.problem import Problem
from warpbook.words import plural

SOLUTIONS_FOLDER = Path("cuda_src", "solutions")
STARTERS_FOLDER = Path("cuda_src", "starters")
"""Where a course that was handed out without its solutions keeps its starters."""

_YOUR_CODE = re.compile(
    r"^(?P<open>(?P<indent>[ \t]*)// YOUR CODE STARTS HERE[ \t]*\n)(?P<answer>.*?)"
    r"(?P<close>^[ \t]*// YOUR CODE ENDS HERE[ \t]*$\n?)",
    re.MULTILINE | re.DOTALL,
)
_LIKE_A_MARKER = re.compile(r"your\s+code\s+(starts?|begins?|ends?)\s+here", re.IGNORECASE)


def _code_lines(text: str) -> list[str]:
    return [code for line in text.splitlines() if (code := line.partition("//")[0].strip())]


@dataclass(frozen=True, eq=False)
class Puzzle:
    problem: Problem
    """Its file's name is the puzzle's. Once the course is read, its path is the solution's."""
    _: KW_ONLY
    title: str
    task: str
    starter: str | Sequence[str] = "// TODO"
    """What stands in place of the answer: one text for each bracketed part of the solution."""
    hints: Sequence[str] = ()
    explanation: str = ""
    rungs: Sequence[str] = ()
    """The earlier puzzles that its timing is shown beside."""
    host_is_puzzle: bool = False
    chapter: str = ""
    root: Path = Path()
    """The course's folder."""

    def __post_init__(self) -> None:
        if not isinstance(self.problem, Problem):
            raise ProblemError(f"A Puzzle begins with a wb.Problem, and got {self.problem!r}.")
        if self.problem.path.suffix != ".cu":
            raise ProblemError(
                f"A puzzle's file ends in .cu, and {self.problem.path.name} does not."
            )
        for field in ("title", "task", "explanation"):
            if not isinstance(getattr(self, field), str):
                raise ProblemError(f"The {field} of {self.name} must be a string.")
        for field in ("hints", "rungs"):
            if not _is_list_of_strings(getattr(self, field)):
                raise ProblemError(f"The {field} of {self.name} go in a list of strings.")
        if not (isinstance(self.starter, str) or _is_list_of_strings(self.starter)):
            raise ProblemError(f"The starter of {self.name} must be a string, or a list of them.")

    def placed(self, root: Path, chapter: str) -> Self:
        path = root / SOLUTIONS_FOLDER / chapter / self.problem.path.name
        return replace(self, problem=self.problem.changed(path=path), chapter=chapter, root=root)

    @property
    def name(self) -> str:
        return self.problem.name

    @property
    def file(self) -> Path:
        """Its place under cuda_src/puzzles/ and cuda_src/solutions/."""
        return Path(self.chapter, self.problem.path.name)

    @property
    def solution_path(self) -> Path:
        return self.problem.path

    @property
    def has_solution(self) -> bool:
        return self.solution_path.is_file()

    def require_solution(self) -> None:
        if not self.has_solution:
            raise ProblemError(
                f"This course comes without a solution to {self.name}: there is no "
                f"{self.solution_path}."
            )

    @property
    def solution_text(self) -> str:
        self.require_solution()
        return _text_of(self.solution_path)

    @property
    def starter_text(self) -> str:
        stored = self.root / STARTERS_FOLDER / self.file
        if self.has_solution:
            return self.with_answer(self.starter)
        if not stored.is_file():
            raise ProblemError(
                f"{self.name} has neither a solution, {self.solution_path}, nor a starter in "
                f"{STARTERS_FOLDER.as_posix()}/."
            )
        return _text_of(stored)

    def is_starter(self, text: str) -> bool:
        """Comments and layout aside, so that an older release's starter is one too."""
        return list(tokens(text)) == list(tokens(self.starter_text))

    @property
    def answer_lines(self) -> int:
        """How many lines of code the solution adds to the starter, or changes in it."""
        diff = difflib.ndiff(_code_lines(self.starter_text), _code_lines(self.solution_text))
        return sum(line.startswith("+") for line in diff)

    def with_answer(self, answer: str | Sequence[str]) -> str:
        """The file, with these texts between its pairs of markers. One text serves for all."""
        solution = self.solution_text
        count = len(answer_spans(solution))
        if len(_LIKE_A_MARKER.findall(solution)) != 2 * count:  # or an answer would stay in
            raise ProblemError(
                f"{self.solution_path} has a marker that is misspelt, or lacks its partner. Each "
                "is a line of its own: `// YOUR CODE STARTS HERE`, then `// YOUR CODE ENDS HERE`."
            )
        parts = [answer] * count if isinstance(answer, str) else list(answer)
        if not count or len(parts) != count:
            raise ProblemError(
                f"{self.solution_path} has {plural(count, 'part')} between lines that say "
                "`// YOUR CODE STARTS HERE` and `// YOUR CODE ENDS HERE`. It needs at least "
                "one, and the starter a text for each."
            )

        def filled(match: re.Match[str]) -> str:
            text = textwrap.dedent(parts.pop(0)).strip() + "\n"
            return match["open"] + textwrap.indent(text, match["indent"]) + match["close"]

        return _YOUR_CODE.sub(filled, solution)

    def lines_in_doubt(self, text: str) -> list[range]:
        """The learner's lines of a file, if all the rest of it is as it was handed out."""
        if _code_lines(_YOUR_CODE.sub("", text)) != _code_lines(
            _YOUR_CODE.sub("", self.starter_text)
        ):
            return []
        return [
            range(text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 1)
            for start, end in answer_spans(text)
        ]


def answer_spans(text: str) -> list[tuple[int, int]]:
    """Where in a file's text the learner's parts begin and end."""
    return [match.span("answer") for match in _YOUR_CODE.finditer(text)]


def _text_of(path: Path) -> str:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ProblemError(f"{path} is saved as UTF-16, or is not text. Save it as UTF-8.")
    return text


def _is_list_of_strings(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
