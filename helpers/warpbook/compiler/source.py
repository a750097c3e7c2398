"""A .cu file and its own headers, read once, so that what is hashed is what is compiled."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from warpbook.compiler.defines import HEADER, Defines, Definitions, definitions, header_text
from warpbook.compiler.includes import (
    MACRO_INCLUDE,
    NAMING_MACRO,
    PLAIN_INCLUDE,
    HeaderSearch,
    is_code,
    odd_includes,
)
from warpbook.compiler.tokens import bare_code, line_at, tokens
from warpbook.errors import CompileError
from warpbook.files import course_root, is_file
from warpbook.findings import Finding, Kind

MAX_SOURCE_BYTES = 1 << 20
MAX_BYTES_WITH_HEADERS = 4 << 20  # a bundled maths library is often over 1 MiB

Folders = Path | str | Sequence[Path | str]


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
    defines: Definitions = ()

    @property
    def path(self) -> Path:
        return self.files[0].path

    @property
    def text(self) -> str:
        return self.files[0].text

    @property
    def compiled_texts(self) -> dict[str, str]:
        """By alias, the .cu file first."""
        texts = {file.alias: file.compiled_text for file in self.files}
        if self.defines:
            texts[HEADER] = header_text(self.defines)
        return texts

    @cached_property
    def digest(self) -> str:
        texts = "\0".join([*(file.compiled_text for file in self.files), *map(repr, self.defines)])
        return hashlib.sha256(texts.encode()).hexdigest()[:16]

    @cached_property
    def code_digest(self) -> str:
        """Unlike `digest`, the same after a change to comments or layout."""
        words = [list(tokens(file.compiled_text)) for file in self.files]
        return hashlib.sha256(json.dumps([*words, *self.defines]).encode()).hexdigest()[:16]

    def is_outdated(self) -> bool:
        """Compares text, not dates: two saves can fall within one tick of the file clock."""
        return any(_read_text(file.path) != file.text for file in self.files)

    @cached_property
    def code(self) -> str:
        """All the text, less comments and strings."""
        return "\n".join(bare_code(file.text) for file in self.files)


def read_source(
    path: Path | str,
    include: Folders = (),
    confine: Path | str | None = None,
    defines: Defines | None = None,
) -> Source:
    """Headers come from beside the file, then from `include`, then from the course.

    With `confine` they come from `include`, then from inside that folder, and from nowhere else.
    """
    path = Path(path).absolute()
    folders = list(absolute_folders(include))
    if confine is None:
        folders += [up / "cuda_src" / "include" for up in (*path.parents, course_root())]
    search = HeaderSearch(folders, None if confine is None else Path(confine))
    # A macro that names a header may be defined in one file and included in a later one.
    header_macros: set[str] = set()
    while True:
        source = _Reader(path, search, header_macros).read()
        included = {name for file in source.files for name in MACRO_INCLUDE.findall(file.text)}
        if included <= header_macros:
            break
        header_macros |= included
    if included:
        source = _without_unknown_headers(source)
    return replace(source, defines=definitions(defines))


def absolute_folders(include: Folders) -> tuple[Path, ...]:
    folders = [include] if isinstance(include, Path | str) else include
    return tuple(Path(folder).absolute() for folder in folders)


def _without_unknown_headers(source: Source) -> Source:
    """A header that only the compiler could name would change without a new build."""
    texts = "\n".join(file.text for file in source.files)
    definitions = Counter(re.findall(r"#[ \t]*define[ \t]+(\w+)", texts))
    plain = Counter(match[1].split()[-1] for match in NAMING_MACRO.finditer(texts))

    def refuse(match: re.Match[str]) -> str:
        if plain[match[1]] and plain[match[1]] == definitions[match[1]]:
            return match[0]
        return f'#error a macro can name a header only as `#define NAME "file"`. Not so: {match[1]}'

    return Source(
        tuple(
            replace(file, compiled_text=MACRO_INCLUDE.sub(refuse, file.compiled_text))
            for file in source.files
        )
    )


class _Reader:
    def __init__(self, path: Path, search: HeaderSearch, header_macros: set[str]) -> None:
        self._search = search
        self._header_macros = header_macros
        self._paths = [path]
        self._aliases: dict[Path, str] = {}

    def read(self) -> Source:
        main = self._paths[0]
        if not is_file(main):
            raise _refusal(f"There is no file {main}.")
        if not self._search.allows(main):
            raise _refusal(f"{main.name} is a link to a file outside its folder.")
        self._aliases[main.resolve()] = _alias(main.name)
        files, size = [], 0
        for path in self._paths:  # which grows as headers are found
            own_size = path.stat().st_size
            if own_size > MAX_SOURCE_BYTES:
                raise _refusal(
                    f"{path.name} holds {own_size:,} bytes. The limit is {MAX_SOURCE_BYTES:,}."
                )
            size += own_size
            if size > MAX_BYTES_WITH_HEADERS:
                raise _refusal(
                    f"{main.name} and its headers hold {size:,} bytes or more. "
                    f"The limit is {MAX_BYTES_WITH_HEADERS:,}."
                )
            text = _read_text(path)
            alias = self._aliases[path.resolve()]
            files.append(SourceFile(path, text, alias, self._with_aliases(text, path)))
        return Source(tuple(files))

    def _with_aliases(self, text: str, path: Path) -> str:
        if self._search.confine is not None:
            text = _without_odd_includes(text, path)

        def rename(match: re.Match[str]) -> str:
            header = self._search.find(match[2], path)
            if header and self._search.allows(header):
                return f'{match[1]}"{self._alias_of(header)}"'
            if not header and self._search.allows_unfound(match[2]):
                return match[0]
            if not is_code(match, code()):
                return f'{match[1]}""'
            raise _refusal(
                f"{path.name}:{line_at(text, match.start())}: `{match[2][:200]}` is outside this "
                "folder. Include only the course's headers, CUDA's, and those in this folder."
            )

        def rename_in_macro(match: re.Match[str]) -> str:
            return rename(match) if match[1].split()[-1] in self._header_macros else match[0]

        code = cache(lambda: bare_code(text))
        return NAMING_MACRO.sub(rename_in_macro, PLAIN_INCLUDE.sub(rename, text))

    def _alias_of(self, header: Path) -> str:
        if header not in self._aliases:
            self._aliases[header] = f"{len(self._aliases)}_{_alias(header.name)}"
            self._paths.append(header)
        return self._aliases[header]


def _without_odd_includes(text: str, path: Path) -> str:
    """Those in comments are spoiled, in case the compiler ends a comment sooner than we do."""
    letters = list(text)
    for odd in odd_includes(text):
        if odd.is_code:
            raise _refusal(
                f"{path.name}:{line_at(text, odd.offset)}: only a plain `#include <name>` or "
                '`#include "name"` may name a header here.'
            )
        letters[odd.offset] = "X"
    return "".join(letters)


def _alias(name: str) -> str:
    return re.sub(r"[^\w.]", "_", name, flags=re.ASCII)


def _read_text(path: Path) -> str:
    if not is_file(path):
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
