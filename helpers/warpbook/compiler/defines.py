"""The macros that a file's build would pass as -D flags.

They go in a header that is read after ours, so that one named N or T cannot break those.
"""

import numbers
from collections.abc import Mapping

from warpbook.errors import ArgumentError

HEADER = "defines="
"""Its name, which shows in an error. No file's alias can be the same."""

Defines = Mapping[str, str | int | float]
Definitions = tuple[tuple[str, str], ...]


def definitions(defines: Defines | None) -> Definitions:
    if defines is None:
        return ()
    if not isinstance(defines, Mapping):
        raise ArgumentError(f'defines is {defines!r}. It takes a dict, such as {{"TILE": 16}}.')
    return tuple(sorted(_definition(name, value) for name, value in defines.items()))


def header_text(macros: Definitions) -> str:
    return "".join(f"#define {name} {text}\n" for name, text in macros if not _is_cudas(name))


def flags(macros: Definitions) -> tuple[str, ...]:
    return tuple(f"-D{name}={text}" for name, text in macros if _is_cudas(name))


def _is_cudas(name: str) -> bool:
    """CUDA's own headers read these, so they must come first."""
    return name == "NDEBUG" or name.startswith("__CUDA")


def _definition(name: object, value: object) -> tuple[str, str]:
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise ArgumentError(f"defines has the key {name!r}, which cannot be a macro's name.")
    text = str(int(value) if isinstance(value, bool) else value)
    is_one_line = text.isprintable() and not text.rstrip().endswith("\\") and "/*" not in text
    if not (isinstance(value, str | numbers.Real) and is_one_line):
        raise ArgumentError(
            f"defines[{name!r}] is {value!r}. It takes a number, or one line of code as a string."
        )
    return name, text
