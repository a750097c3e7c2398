"""The compiler's log, turned into findings that name the learner's file and line."""

import re
from collections.abc import Sequence
from dataclasses import replace

from warpbook.compiler import habits
from warpbook.compiler.log import Diagnostic, read_diagnostics
from warpbook.compiler.signature import kernel_names, plain_name
from warpbook.compiler.source import Source
from warpbook.compiler.tokens import bare_code
from warpbook.findings import Finding, Kind

MAX_DIAGNOSTICS = 10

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
    'namespace "std" has no member': (
        " (a kernel has the maths functions, <algorithm>'s min, max, clamp and swap, <array>,"
        " <limits>, <tuple>, <type_traits> and <utility>, each after its #include. The rest of"
        " the standard library runs only on the host)"
    ),
    'namespace "(at|c10|torch)[:\\w]*" has no member': (
        " (NVRTC cannot read PyTorch's headers. A kernel has at::Half, at::BFloat16, at::acc_type,"
        " the accessors and the usual macros)"
    ),
    '(identifier|source file) "curand': (
        " (cuRAND's device functions need `#include <curand_kernel.h>`, which comes with the"
        " package nvidia-curand, or nvidia-curand-cu12)"
    ),
    'identifier "cu(blas|dnn|fft|sparse|solver)': " (only the host can call this library)",
    'source file "crt/': " (it comes with the package nvidia-cuda-crt, or nvidia-cuda-nvcc-cu12)",
    'source file "cupy/': " (it comes with CuPy, which is not installed)",
}


def read_log(log: str, source: Source) -> list[Finding]:
    """Errors have kind `compile`; warnings `warning`, or `uninitialized` where they prove it."""
    return [*habits.misleading(source), *_findings(_relevant(log, source), source)]


def explain_failure(log: str, source: Source, names: Sequence[str]) -> list[Finding]:
    relevant = _relevant(log, source)
    errors = _findings([each for each in relevant if each.is_error], source)
    if unfinished := _UNFINISHED.search(log):
        is_open = unfinished["file"] == source.files[0].alias
        line = int(unfinished["line"]) if is_open else len(source.text.splitlines())
        message = f"{source.path.name}:{line}: the file ends too soon: {unfinished['text']}"
        if is_open:
            message += " to close this"
        errors.append(Finding(Kind.COMPILE, message, (line,)))
    if errors and errors[0].lines:
        cause = habits.floor_division_before(source, errors[0].lines[-1])
        errors = [cause, *errors] if cause else errors
    if not errors and _NAME_EXPRESSIONS in log:
        errors = [Finding(Kind.COMPILE, _missing_kernel(log, source, names))]
    if not errors:
        complaints = _ASSEMBLER_REPORT.sub("", log).strip()
        return [Finding(Kind.COMPILE, f"{source.path.name}: {complaints[:2000]}")]
    notes = [replace(each, is_error=True) for each in relevant if each.is_note]
    return errors[:MAX_DIAGNOSTICS] + _findings(notes, source)[:MAX_DIAGNOSTICS]


def _relevant(log: str, source: Source) -> list[Diagnostic]:
    own = source.compiled_texts
    return [
        each
        for each in read_diagnostics(log)
        if each.file in own or (each.is_error and _NAME_EXPRESSIONS not in each.file)
    ]


def _findings(diagnostics: Sequence[Diagnostic], source: Source) -> list[Finding]:
    return list(dict.fromkeys(_finding(each, source) for each in diagnostics))


def _finding(diagnostic: Diagnostic, source: Source) -> Finding:
    own = {file.alias: file.path.name for file in source.files}
    alias = source.files[0].alias
    lines = tuple(line for file, line in diagnostic.places if file == alias)[:1]
    text = diagnostic.text[:500]
    for header_alias, name in own.items():
        text = text.replace(f'"{header_alias}"', f'"{name}"')
    if diagnostic.is_error and not bare_code(diagnostic.context).isascii():
        text += (
            " (the line has a character that is not plain ASCII, such as a curly quote or a"
            " non-breaking space)"
        )
    is_own_error = diagnostic.is_error and diagnostic.file == alias
    if is_own_error and (form := habits.c_form(diagnostic.text, source, diagnostic.line)):
        text += f". {form}"
    else:
        text += "".join(
            explanation
            for pattern, explanation in _EXPLANATIONS.items()
            if re.search(pattern, diagnostic.text)
        )
    lacks_semicolon = text == 'expected a ";"' and diagnostic.file == alias
    if lacks_semicolon and (earlier := _unfinished_line(diagnostic.context, source.text, lines[0])):
        text += f" at the end of line {earlier}"
        lines = (earlier, *lines)
    message = f"{own.get(diagnostic.file, diagnostic.file)}:{diagnostic.line}: {text}"
    if advice := _UNSET_VALUE_ADVICE.get(diagnostic.number or ""):
        return Finding(Kind.UNINITIALIZED, f"{message}. {advice}", lines)
    return Finding(Kind.COMPILE if diagnostic.is_error else Kind.WARNING, message, lines)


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
        if plain_name(name) not in present:
            others = ", ".join(f"`{each}`" for each in present) or "none"
            return f"{file} has no __global__ function named `{name}`. Its kernels: {others}."
    reason = next(each.text for each in read_diagnostics(log) if each.is_error)
    return f"{file} has no single kernel that fits {' and '.join(names)}: {reason}."
