"""One thing that is wrong with a kernel, whoever noticed it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Spot:
    """Where in memory a fault happened, so that a picture can mark it."""

    array: str
    byte: int
    block: int
    threads: tuple[int, ...]


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    lines: tuple[int, ...] = ()
    """Line numbers in the user's own file."""
    spot: Spot | None = None

    def __str__(self) -> str:
        return f"{self.kind}{self.where}: {self.message}"

    @property
    def where(self) -> str:
        if not self.lines:
            return ""
        word = "line" if len(self.lines) == 1 else "lines"
        return f" at {word} {', '.join(map(str, self.lines))}"
