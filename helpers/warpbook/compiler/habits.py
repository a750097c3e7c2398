"""Python written in a .cu file, and the C form of each habit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from warpbook.compiler.source import Source
from warpbook.findings import Finding, Kind

_LONGEST_LINE = 300
_COMMENT_OR_TEXT = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_DIRECTIVES = "include|define|undef|if|ifdef|ifndef|elif|else|endif|pragma|error|warning|line"
_OPERAND = r"[\w.]+(?:\[[^\[\]]*\])?"


@dataclass(frozen=True)
class _Habit:
    pattern: str
    """For one line, less its comments and the insides of its strings."""
    c_form: str


_REFUSED = [
    _Habit(
        rf"^\s*#(?!\s*(?:{_DIRECTIVES})\b)|[;{{}})]\s*#", "A comment starts with `//`, not `#`."
    ),
    _Habit(
        r"\bfor\s*\(?\s*(?:int\s+)?\w+\s+in\b|\brange\s*\(",
        "Python's `for i in range(n):` is `for (int i = 0; i < n; ++i) { ... }`.",
    ),
    _Habit(r"\belif\b", "Python's `elif` is `else if (condition) { ... }`."),
    _Habit(
        r"^\s*def\s",
        "A function names its types, as in `__device__ float twice(float v) { return 2 * v; }`.",
    ),
    _Habit(
        r"^\s*(?:(?:if|while|for|else)\b[^?]*:\s*$|(?:if|while)\s+(?!constexpr)[^\s(]|else\s*:)"
        r"|^\s*(?:if|while)\s*\(.*\)\s*:",
        "A condition goes in round brackets and a body in braces, with no colon: "
        "`if (i < n) { ... }`.",
    ),
    _Habit(r"[\w)\]] +if +[^;{]+ else ", "Python's `a if c else b` is `c ? a : b`."),
    _Habit(
        r"\blen\s*\(|\w\.(?:size|shape|length)\b(?!\s*\()",
        "An array does not know its length here. The host passes it as a parameter, such as `n`.",
    ),
    _Habit(
        r"\bprint\s*\(",
        'Print with `printf("%d %f\\n", i, value);`, where `%d` takes an int and `%f` a float.',
    ),
    _Habit(
        r"'[^'\\]{2,}'", 'Text goes in double quotes, as in "text". Single ones hold one letter.'
    ),
    _Habit(r"[\w)\]]\s*\*\*\s*[\d(]", "There is no `**`. Write `v * v`, or `powf(v, p)`."),
    _Habit(
        r"\b(?:True|False|None)\b", "`True`, `False` and `None` are `true`, `false`, `nullptr`."
    ),
    _Habit(
        r"\b(?:np|numpy|math)\.\w",
        "There are no modules. The functions for floats are `expf`, `logf`, `sqrtf`, `fmaxf`, and "
        "so on.",
    ),
    _Habit(r"\w\[[^\]?:]*:[^\]:]*\]", "There are no slices. Loop over the elements one at a time."),
    _Habit(r"^\s*pass\b", "Python's `pass` is an empty body: `{}`."),
    _Habit(r"\b\d+_\d{3}\b", "A number has no underscores: write `1000000`."),
]
_MISLEADING = [
    _Habit(r"\bfloat\s*\(\s*['\"]", "Python's `float('inf')` is `INFINITY`."),
    _Habit(
        r"\w\[\s*[\w.]+(?:\s*[-+*]\s*[\w.]+)*\s*,[^\[\]()]*\]",
        "`x[row, col]` ignores `row`. A matrix lies row after row: write `x[row * cols + col]`.",
    ),
    _Habit(
        rf"(?:\(|&&|\|\|)\s*{_OPERAND}\s+<=?\s+{_OPERAND}\s+<=?\s+{_OPERAND}\s*(?:\)|&&|\|\|)",
        "Comparisons do not chain: `a <= b < c` compares `c` with a 0 or 1. "
        "Write `a <= b && b < c`.",
    ),
    _Habit(
        r"(?<![\w.])(?<![*/] )(?<![*/])1\s*/\s*[2-9]\d*(?![\w.])",
        "`/` on two whole numbers rounds towards zero, so `1 / 2` is 0. Write `1.0f / 2`.",
    ),
    _Habit(
        rf"^\s*{_OPERAND}\s*,\s*{_OPERAND}\s*=[^=,]*,\s*{_OPERAND}\s*;",
        "`a, b = b, a` sets only `b`. Assign one at a time, through a third variable for a swap.",
    ),
]
_FLOOR_DIVISION = re.compile(
    r"^[^/]*[=(\[<][^/]*[\w)\]] *//=? *\(?[\w.]+(?: *[-+*] *[\w.]+)* *[;)\]]"
)
_FLOOR_FORM = "`//` starts a comment. Python's `n // 4` is `n / 4`, on whole numbers."
_BARE_CONDITION = re.compile(r"^\s*(?:if|for|while)\s*\(.*\)\s*$")


def c_form(error: str, source: Source, line: int) -> str | None:
    """For a compiler's error on that line, where a Python habit explains it."""
    lines = _code_lines(source.text)
    if not 1 <= line <= len(lines):
        return None
    code = lines[line - 1]
    for habit in (*_MISLEADING, *_REFUSED):
        if re.search(habit.pattern, code):
            return habit.c_form
    undefined = re.match(r'identifier "(\w+)" is undefined', error)
    if undefined and re.search(rf"(?:^\s*|for\s*\(\s*){undefined[1]}\s*=[^=]", code):
        name = undefined[1]
        return f"A new variable needs its type before it, as in `int {name} =` or `float {name} =`."
    if error.startswith("return value type does not match"):
        return "A `void` function, such as a kernel, returns nothing. Store the result in `out`."
    return None


def floor_division_before(source: Source, line: int) -> Finding | None:
    """It cuts a statement short, which the compiler notices only at the next line with code."""
    lines, written = _code_lines(source.text), source.text.split("\n")
    with_code = [number for number, code in enumerate(lines[:line], 1) if code.strip()]
    for number in with_code[-2:]:
        if _FLOOR_DIVISION.search(written[number - 1][:_LONGEST_LINE]):
            return Finding(Kind.COMPILE, f"{source.path.name}:{number}: {_FLOOR_FORM}", (number,))
    return None


def misleading(source: Source) -> Iterator[Finding]:
    """Habits that compile, and mean something else."""
    lines, written = _code_lines(source.text), source.text.split("\n")
    for number, code in enumerate(lines, 1):
        forms = [habit.c_form for habit in _MISLEADING if re.search(habit.pattern, code)]
        if code.strip() and _FLOOR_DIVISION.search(written[number - 1][:_LONGEST_LINE]):
            forms.append(_FLOOR_FORM)
        if _is_only_indented(lines, number - 1):
            forms.append(
                "Indentation means nothing: without braces, only the first statement belongs to "
                "the `if` or the loop, and this one does not. Put `{` and `}` around them."
            )
        for form in forms:
            yield Finding(Kind.WARNING, f"{source.path.name}:{number}: {form}", (number,))


def _is_only_indented(lines: list[str], index: int) -> bool:
    """The second of two statements that stand, indented alike, under a bare condition."""
    if index < 2 or not _BARE_CONDITION.match(lines[index - 2]):
        return False
    head, first, second = (len(each) - len(each.lstrip()) for each in lines[index - 2 : index + 1])
    is_statement = lines[index - 1].rstrip().endswith(";")
    return (
        is_statement and head < first == second and bool(re.match(r"\s*(?!else)\w", lines[index]))
    )


def _code_lines(text: str) -> list[str]:
    def blank(match: re.Match[str]) -> str:
        return '""' if match[0][0] == '"' else "\n" * match[0].count("\n")

    return [line[:_LONGEST_LINE] for line in _COMMENT_OR_TEXT.sub(blank, text).split("\n")]
