"""Which file an #include means, and whether it may be read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from warpbook.compiler.tokens import bare_code
from warpbook.files import is_file

_HEADER_NAME = r'(?="[^">\n]+"|<[^">\n]+>).([^">\n]+).'
PLAIN_INCLUDE = re.compile(rf"^([ \t]*#[ \t]*include[ \t]*){_HEADER_NAME}", re.MULTILINE)
NAMING_MACRO = re.compile(rf"^([ \t]*#[ \t]*define[ \t]+\w+[ \t]+){_HEADER_NAME}", re.MULTILINE)
MACRO_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]+(\w+)", re.MULTILINE)


def _any_of(*words: str) -> str:
    """A backslash may break a line anywhere, even inside a word."""
    return "|".join(r"(?:\\\n)*".join(map(re.escape, word)) for word in words)


# A directive's word follows the # or a comment. Thrust includes whatever its macros name.
_REACHES_A_FILE = re.compile(
    rf"(?:{_any_of('#', '%:', '*/')})(?:[^\S\n]|\\\n)*"
    rf"(?P<directive>{_any_of('include', 'include_next', 'embed')})\b"
    rf"|(?P<word>{_any_of('__has_include', 'THRUST_')})"
)


def includes_in(text: str) -> list[re.Match[str]]:
    """The plain includes that are not in comments. Group 2 is the header's name."""
    code = bare_code(text)
    return [match for match in PLAIN_INCLUDE.finditer(text) if is_code(match, code)]


def is_code(directive: re.Match[str], code: str) -> bool:
    return "#" in code[directive.start() : directive.end(1)]


@dataclass(frozen=True)
class HeaderSearch:
    folders: Sequence[Path]
    confine: Path | None = None
    """With it, `folders` come first, and nothing outside them and it is read."""

    def find(self, name: str, includer: Path) -> Path | None:
        if self.confine is None or self._is_in(includer, self.folders):
            folders = (includer.parent, *self.folders)
        else:
            folders = (*self.folders, includer.parent)
        found = (folder / name for folder in folders if is_file(folder / name))
        return next((each.resolve() for each in found), None)

    def allows(self, path: Path) -> bool:
        return self.confine is None or self._is_in(path, (self.confine, *self.folders))

    def allows_unfound(self, name: str) -> bool:
        """The compiler looks for it among the system's headers, and must stay among them."""
        path = PureWindowsPath(name)  # which takes both kinds of slash
        return self.confine is None or not (path.anchor or ".." in path.parts or "\\" in name)

    @staticmethod
    def _is_in(path: Path, folders: Sequence[Path]) -> bool:
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)


@dataclass(frozen=True)
class OddInclude:
    """A word that may make the compiler open a file, outside a plain #include."""

    offset: int
    is_code: bool
    """False where it seems to be in a comment or a string."""


def odd_includes(text: str) -> Iterator[OddInclude]:
    plain = {match.start() + match[1].index("include") for match in PLAIN_INCLUDE.finditer(text)}
    code = bare_code(text)
    for match in _REACHES_A_FILE.finditer(text):
        offset = match.start("directive" if match["directive"] else "word")
        if offset not in plain:
            yield OddInclude(offset, is_code=code[offset] != " ")
