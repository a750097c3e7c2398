"""What to pass, when a whole program fails for want of something that its build provides."""

import re
from collections.abc import Iterator, Sequence

from warpbook.compiler.host_code import has_host_code
from warpbook.compiler.log import read_diagnostics
from warpbook.compiler.signature import overloads, plain_name
from warpbook.compiler.source import Source

_MACRO_NAME = re.compile(r"_*[A-Z][A-Z0-9_]*")


def advice(log: str, source: Source, names: Sequence[str]) -> Iterator[str]:
    diagnostics = read_diagnostics(log)
    errors = [each for each in diagnostics if each.is_error]
    missed = [name for each in errors for name in each.missed_names]
    macros = [
        name
        for name in missed
        if _MACRO_NAME.fullmatch(name)
        and not any(each.is_note and f"`{name}`" in each.text for each in diagnostics)
    ]
    if macros and has_host_code(source.compiled_texts):
        yield (
            f"If the file's build sets `{macros[0]}` with -D, pass "
            f'defines={{"{macros[0]}": value}}. If a header sets it, pass include=[its folder].'
        )
    if not any(each.file in source.compiled_texts for each in errors):
        for name in names:
            choices = overloads(plain_name(name), source.code)
            if len(choices) > 1 and not name.endswith(")"):
                spelled = " or ".join(f'"{name}({each})"' for each in choices)
                yield (
                    f"To choose one, add its parameters: {spelled}. "
                    "Write out the types that stand for a template's parameters."
                )
