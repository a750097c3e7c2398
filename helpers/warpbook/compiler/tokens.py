"""C++ text as the preprocessor sees it: comments, literals, words and directives."""

import re
from collections.abc import Iterator

_COMMENT = r"//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)"
_LITERAL = (
    r'(?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|\Z)'
    r"""|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""
)
_NUMBER = r"\.?\d(?:[eEpP][-+]|'\w|[\w.])*"
_OPERATOR = r"\+\+|--|&&|\|\||->|::|##|(?:<<|>>|[-+*/%&|^<>=!])=?"
_TOKEN = re.compile(
    rf"(?P<comment>{_COMMENT})|(?P<literal>{_LITERAL})|{_NUMBER}|\w+|{_OPERATOR}|\S", re.DOTALL
)
DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?P<word>\w*)(?:\\\n|.)*", re.MULTILINE)
_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}
_FUNCTION_MACRO = re.compile(r"\s*#\s*define\s+\w+\(")


def blank(text: str) -> str:
    """Spaces in place of everything but the line ends."""
    return re.sub(r"[^\n]", " ", text)


def bare_code(text: str) -> str:
    """The text with no comments, and a 0 for each literal. Every word keeps its place."""

    def bare(match: re.Match[str]) -> str:
        if match["literal"]:
            return "0" + blank(match[0][1:])
        return blank(match[0]) if match["comment"] else match[0]

    return _TOKEN.sub(bare, text)


def uncommented(text: str) -> str:
    return _TOKEN.sub(lambda match: blank(match[0]) if match["comment"] else match[0], text)


def tokens(text: str) -> Iterator[str]:
    """What is left when comments and layout are taken away."""
    joined = text.replace("\\\n", "")
    code = _TOKEN.sub(lambda match: " " if match["comment"] else match[0], joined)
    for line in code.split("\n"):
        yield from (match[0] for match in _TOKEN.finditer(line))
        # In a directive, the line's end matters, and so does a space after a macro's name.
        if line.lstrip().startswith("#"):
            yield "()\n" if _FUNCTION_MACRO.match(line) else "\n"


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def closing_bracket(code: str, opening: int) -> int:
    """The offset of the bracket that closes the one at `opening`, or the end of the code."""
    pair = _BRACKETS[code[opening]]
    depth = 0
    for match in pair.finditer(code, opening):
        depth += 1 if match[0] == code[opening] else -1
        if depth == 0:
            return match.start()
    return len(code)


def words(code: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d]\w*", code))
