"""Follows PTX's .loc directives back to the line of the .cu file that an instruction serves."""

import re
from collections.abc import Sequence
from pathlib import PurePath


def file_numbers(ptx: str, names: Sequence[str]) -> set[int]:
    files = re.findall(r'\.file\s+(\d+)\s+"([^"]*)"', ptx)
    return {int(number) for number, path in files if PurePath(path).name in names}


class LineTracker:
    """For one function. Give it each .loc in the order of the text."""

    def __init__(self, main_files: set[int]) -> None:
        self.line = 0
        """In the .cu file; 0 where only the function's caller can tell."""
        self.file = 0
        """Where the code itself is written, which may be a header."""
        self._main_files = main_files
        self._lines: dict[str, int] = {}

    def follow(self, directive: str) -> None:
        place, *callers = re.findall(r"(?:\.loc|inlined_at)\s+(\d+ \d+ \d+)", directive)
        self.file, line, _ = map(int, place.split())
        if self.file in self._main_files:
            self.line = line or self.line
        elif callers:
            self.line = self._lines.get(callers[0], self.line)
        # With -G, inlined code names no caller. It follows its caller's line in the text.
        self._lines[place] = self.line
