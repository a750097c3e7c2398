"""NVRTC leaves a function's __shared__ variables out of the debug information. So in the -G build
each gets an unused pointer declared after it, on the same line, whose type is recorded."""

import re

from warpbook.compiler.tokens import bare_code, blank

PROBE_PREFIX = "warpbook_probe_"

_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
_DECLARATION = re.compile(r"(\bextern\s+)?\b__shared__\b([^;{}=#]{1,500});")
_ALIGNMENT = re.compile(r"\b(?:alignas|__align__)\s*\((?:[^()]|\([^()]*\))*\)")
_BRACKETED = (re.compile(r"\[[^\[\]]*\]"), re.compile(r"<[^<>]*>"))


def with_shared_probes(text: str) -> str:
    if "__shared__" not in text:
        return text
    code = _DIRECTIVE.sub(lambda match: "#" + blank(match[0][1:]), bare_code(text))
    pieces, done = [], 0
    for declaration in _DECLARATION.finditer(code):
        depth = code.count("{", 0, declaration.start()) - code.count("}", 0, declaration.start())
        if depth and not re.search(r"\bextern\b", declaration[0]):  # the others are recorded
            pieces.append(text[done : declaration.end()])
            pieces += map(_probe, _declared_names(declaration[2]))
            done = declaration.end()
    return "".join([*pieces, text[done:]])


def _probe(name: str) -> str:
    return f" [[maybe_unused]] decltype(&{name}) {PROBE_PREFIX}{name};"


def _declared_names(declaration: str) -> list[str]:
    """Nothing, unless the declaration is so plain that a probe is sure to compile."""
    plain = _ALIGNMENT.sub(" ", declaration)
    if re.search(r"\]\s*\w", plain):  # a macro follows the name
        return []
    for brackets in _BRACKETED:
        while brackets.search(plain):
            plain = brackets.sub(" ", plain)
    if not re.fullmatch(r"\s*[\w:]+[\s*]+[\w:][\w\s:*,]*", plain):
        return []
    names = [re.findall(r"\w+", declarator)[-1:] for declarator in plain.split(",")]
    return [name for found in names for name in found]
