"""Errors whose message is written for the learner."""

import re
from collections.abc import Sequence

from warpbook.findings import Finding

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


class WarpbookError(Exception):
    def __str__(self) -> str:
        return printable(super().__str__())

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through our own code."""
        return [f"{type(self).__name__}: {self}"]


class SetupError(WarpbookError):
    """Something is missing from the installation. The message has the cure."""


class ArgumentError(WarpbookError, TypeError, ValueError):
    """A call does not fit the kernel's signature or the limits of a launch."""


class ProblemError(WarpbookError, ValueError):
    """A Problem, a puzzle or a course is at fault, and not the kernel."""


class TooLargeError(WarpbookError, ValueError):
    """A job is past a stated limit, or does not fit the card's memory."""


class KernelError(WarpbookError):
    """A kernel could not be built or run."""

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = tuple(findings)


class CompileError(KernelError):
    pass
