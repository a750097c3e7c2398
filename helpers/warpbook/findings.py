"""One thing that is wrong with a kernel, whoever noticed it."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    COMPILE = "compile"
    FILE = "file"
    LAUNCH = "launch"
    WRONG_ANSWER = "wrong-answer"
    BUDGET = "budget"
    OUT_OF_BOUNDS = "out-of-bounds"
    MISALIGNED = "misaligned"
    RACE = "race"
    UNINITIALIZED = "uninitialized"
    BARRIER = "barrier"
    WARP_MASK = "warp-mask"
    ASSERT = "assert"
    ENDLESS = "endless"
    UNSUPPORTED = "unsupported"
    CRASH = "crash"
    WARNING = "warning"


@dataclass(frozen=True)
class Location:
    """Where in memory a fault happened, so that a picture can mark it."""

    array: str
    byte: int
    block: int
    threads: tuple[int, ...]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str
    lines: tuple[int, ...] = ()
    """Line numbers in the user's own file."""
    location: Location | None = None
    event: int | None = None
    """In a recorded trace, where it happened: an index into the timeline's events."""

    def __str__(self) -> str:
        return f"{self.kind}{self.where}: {self.message}"

    @property
    def where(self) -> str:
        if not self.lines:
            return ""
        word = "line" if len(self.lines) == 1 else "lines"
        return f" at {word} {', '.join(map(str, self.lines))}"
