"""A .cu file and its own headers, read once, so that what is hashed is what is compiled."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from warpbook.errors import CompileError
from warpbook.files import course_root
from warpbook.findings import Finding, Kind

MAX_SOURCE_BYTES = 1 << 20

_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)["<]([^">\n]+)[">]', re.MULTILINE)
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"', re.DOTALL)


@dataclass(frozen=True)
class SourceFile:
    path: Path
    text: str
    alias: str
    """The plain name that the compiler knows it by."""
    compiled_text: str
    """The text, with each include of another of these files renamed to its alias."""


@dataclass(frozen=True)
class Source:
    files: tuple[SourceFile, ...]
    """The .cu file, then every header of the user's or the course's that it reaches."""

    @property
    def path(self) -> Path:
        return self.files[0].path

    @property
    def text(self) -> str:
        return self.files[0].text

    @cached_property
    def digest(self) -> str:
        texts = "\0".join(file.compiled_text for file in self.files)
        return hashlib.sha256(texts.encode()).hexdigest()[:16]

    def is_outdated(self) -> bool:
        """Compares text, not dates: two saves can fall within one tick of the file clock."""
        return any(_read_text(file.path) != file.text for file in self.files)

    @cached_property
    def code(self) -> str:
        """All the text, less comments and strings."""
        return _COMMENT_OR_STRING.sub(" ", "\n".join(file.text for file in self.files))


def read_source(path: Path | str) -> Source:
    path = Path(path).absolute()
    shared_folders = [up / "cuda_src" / "include" for up in (*path.parents, course_root())]
    aliases = {path.resolve(): _alias(path.name)}
    paths, size = [path], 0
    files: list[SourceFile] = []

    def rename(match: re.Match[str], includer: Path) -> str:
        candidates = (folder / match[2] for folder in (includer.parent, *shared_folders))
        header = next((each.resolve() for each in candidates if each.is_file()), None)
        if header is None:
            return match[0]
        if header not in aliases:
            aliases[header] = f"{len(aliases)}_{_alias(header.name)}"
            paths.append(header)
        return f'{match[1]}"{aliases[header]}"'

    while len(files) < len(paths):
        current = paths[len(files)]
        size += current.stat().st_size if current.is_file() else 0
        if size > MAX_SOURCE_BYTES:
            raise _refusal(
                f"{path.name} and its headers hold {size:,} bytes or more. "
                f"The limit is {MAX_SOURCE_BYTES:,}."
            )
        text = _read_text(current)
        renamed = _INCLUDE.sub(lambda match: rename(match, paths[len(files)]), text)
        files.append(SourceFile(current, text, aliases[current.resolve()], renamed))
    return Source(tuple(files))


def _alias(name: str) -> str:
    return re.sub(r"[^\w.]", "_", name, flags=re.ASCII)


def _read_text(path: Path) -> str:
    if not path.is_file():
        raise _refusal(f"There is no file {path}.")
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise _refusal(f"{path} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise _refusal(f"{path.name} is saved as UTF-16, or is not text. Save it as UTF-8.")
    return text


def _refusal(message: str) -> CompileError:
    return CompileError(message, [Finding(Kind.FILE, message)])
