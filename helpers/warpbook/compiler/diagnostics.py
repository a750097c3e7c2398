"""The compiler's log, turned into findings that name the learner's file and line."""

import re
from collections.abc import Sequence

from warpbook.compiler.signature import kernel_names
from warpbook.compiler.source import Source
from warpbook.findings import Finding, Kind

MAX_DIAGNOSTICS = 10

_DIAGNOSTIC = re.compile(
    r"^(?P<file>[^\n(]*(?:\([^\n)]*\D\)[^\n(]*)*)\((?P<line>\d+)\): "
    r"(?P<level>(?:catastrophic )?error|warning)(?: #(?P<number>\d+)(?:-D)?)?: (?P<text>.*)"
    r"(?P<context>(?:\n .*)*)",
    re.MULTILINE,
)
_UNFINISHED = re.compile(
    r"At end of source: error: (?P<text>.*)(?:\n(?P<file>.*)\((?P<line>\d+)\): note)?"
)
_ASSEMBLER_REPORT = re.compile(r"^(?:ptxas +(?:info|\.)| +\d+ bytes stack frame).*\n", re.MULTILINE)
_NAME_EXPRESSIONS = "__nv_name_map"

# These two warnings mean a wrong kernel, and the optimizer may hide the damage.
_UNSET_VALUE_ADVICE = {
    "549": "Give it a value where it is declared.",
    "940": "Every path through the function must return a value.",
}
_EXPLANATIONS = {
    'overloaded function "atomic': " (an atomic takes an address, such as `out` or `&count`)",
    'overloaded function "__shfl': " (a shuffle takes a mask, one number, and a distance)",
    'template "block_reduce"': " (name the type of a struct in braces: `MaxSum{max, sum}`)",
    'template "absorb"': " (say how many values there are: `absorb<4>(seen, pack)`)",
    "conversion function from .__(half|nv_bf)": " (convert first: `float(value)` or `T(value)`)",
    'identifier "(FLT|DBL)_M.." is undef': " (put `#include <float.h>` at the top of the file)",
    'identifier "(INFINITY|NAN)" is undef': " (put `#include <math.h>` at the top of the file)",
    "must have pointer-to-object type": (
        " (only a pointer takes an index, and only one: for a matrix, write `x[row * cols + col]`)"
    ),
}
_HOST_CODE = re.compile(r"<<<|\bint\s+main\s*\(|#\s*include\s*<(?:iostream|vector|string|chrono)>")


def read_log(log: str, source: Source) -> list[Finding]:
    """Errors have kind `compile`; warnings `warning`, or `uninitialized` where they prove it."""
    own = {file.alias for file in source.files}
    findings = (
        _finding(match, source)
        for match in _DIAGNOSTIC.finditer(log)
        if match["file"] in own
        or (match["level"] != "warning" and _NAME_EXPRESSIONS not in match["file"])
    )
    return list(dict.fromkeys(findings))


def explain_failure(log: str, source: Source, names: Sequence[str]) -> list[Finding]:
    errors = [finding for finding in read_log(log, source) if finding.kind == "compile"]
    if unfinished := _UNFINISHED.search(log):
        opened = unfinished["file"] == source.files[0].alias
        line = int(unfinished["line"]) if opened else len(source.text.splitlines())
        message = f"{source.path.name}:{line}: the file ends too soon: {unfinished['text']}"
        errors.append(Finding(Kind.COMPILE, message + " to close this" * opened, (line,)))
    if host_code := _HOST_CODE.search(source.code):
        line = source.text[: max(source.text.find(host_code[0]), 0)].count("\n") + 1
        message = (
            f"{source.path.name} holds host code (`{host_code[0]}`). A .cu file here has only "
            "kernels and device functions: Python allocates, launches and prints. Delete main(), "
            "the <<< >>> launches and headers such as <iostream>."
        )
        errors.insert(0, Finding(Kind.COMPILE, message, (line,)))
    if errors:
        return errors[:MAX_DIAGNOSTICS]
    if _NAME_EXPRESSIONS in log:
        return [Finding(Kind.COMPILE, _missing_kernel(log, source, names))]
    complaints = _ASSEMBLER_REPORT.sub("", log).strip()
    return [Finding(Kind.COMPILE, f"{source.path.name}: {complaints[:2000]}")]


def _finding(match: re.Match[str], source: Source) -> Finding:
    own = {file.alias: file.path.name for file in source.files}
    alias = source.files[0].alias
    if match["file"] == alias:
        lines: tuple[int, ...] = (int(match["line"]),)
    else:
        callers = re.findall(rf"at line (\d+) of {re.escape(alias)}", match["context"])
        lines = tuple(map(int, callers[:1]))
    text = match["text"][:500]
    for header_alias, name in own.items():
        text = text.replace(f'"{header_alias}"', f'"{name}"')
    if "unrecognized token" in text and not match["context"].isascii():
        text += " (the line has a character that is not plain ASCII, such as a curly quote)"
    for pattern, explanation in _EXPLANATIONS.items():
        text += explanation * bool(re.search(pattern, text))
    lacks_semicolon = text == 'expected a ";"' and match["file"] == alias
    if lacks_semicolon and (earlier := _unfinished_line(match["context"], source.text, lines[0])):
        text += f" at the end of line {earlier}"
        lines = (earlier, *lines)
    message = f"{own.get(match['file'], match['file'])}:{match['line']}: {text}"
    if advice := _UNSET_VALUE_ADVICE.get(match["number"]):
        return Finding(Kind.UNINITIALIZED, f"{message}. {advice}", lines)
    return Finding(Kind.WARNING if match["level"] == "warning" else Kind.COMPILE, message, lines)


def _unfinished_line(context: str, text: str, line: int) -> int | None:
    """The compiler notices a missing semicolon at the next word, which may open a later line."""
    quoted, _, caret = context.lstrip("\n").partition("\n")
    if quoted[: caret.find("^")].strip():
        return None
    earlier = enumerate(text.split("\n")[: line - 1], 1)
    return max(
        (number for number, each in earlier if each.partition("//")[0].strip()), default=None
    )


def _missing_kernel(log: str, source: Source, names: Sequence[str]) -> str:
    file, present = source.path.name, kernel_names(source.code)
    if not source.text.strip():
        return f"{file} is empty. It should hold the kernel `{names[0]}`."
    for name in names:
        if name.split("<")[0] not in present:
            others = ", ".join(f"`{each}`" for each in present) or "none"
            return f"{file} has no __global__ function named `{name}`. Its kernels: {others}."
    reason = next(match["text"] for match in _DIAGNOSTIC.finditer(log))
    return f"{file} has no single kernel that fits {' and '.join(names)}: {reason}."
