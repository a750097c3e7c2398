"""The errors and warnings in NVRTC's log."""

import re
from dataclasses import dataclass

LEFT_OUT = "left out"
"""Opens each of our own notes in the log, on what a whole program was compiled without."""

_DIAGNOSTIC = re.compile(
    r"^(?P<file>[^\n(]*(?:\([^\n)]*\D\)[^\n(]*)*)\((?P<line>\d+)\): "
    r"(?P<level>(?:catastrophic )?error|warning)(?: #(?P<number>\d+)(?:-D)?)?: "
    r"(?:#warning directive: )?(?P<text>.*)(?P<context>(?:\n .*)*)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Diagnostic:
    file: str
    line: int
    is_error: bool
    number: str | None
    text: str
    context: str
    """The line that it quotes, a caret, and the templates that led there."""

    @property
    def places(self) -> list[tuple[str, int]]:
        """Its own file and line, then each that instantiated a template on the way to it."""
        callers = re.findall(r"at line (\d+)(?: of (.*\S))?", self.context)
        return [(self.file, self.line), *((file or self.file, int(n)) for n, file in callers)]

    @property
    def is_note(self) -> bool:
        return self.text.startswith(LEFT_OUT)

    @property
    def is_failed_assertion(self) -> bool:
        return self.text.startswith("static assertion failed")

    @property
    def missed_names(self) -> list[str]:
        return re.findall(r'(?:identifier|has no member) "(\w+)"', self.text)


def read_diagnostics(log: str) -> list[Diagnostic]:
    return [
        Diagnostic(
            file=match["file"],
            line=int(match["line"]),
            is_error=match["level"] != "warning",
            number=match["number"],
            text=match["text"],
            context=match["context"],
        )
        for match in _DIAGNOSTIC.finditer(log)
    ]
