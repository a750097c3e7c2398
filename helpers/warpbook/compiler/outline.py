"""The declarations of a file, found by tree-sitter: where each is, and what it names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from warpbook.compiler.macros import ATTRIBUTES, Macros
from warpbook.compiler.tokens import DIRECTIVE, blank, closing_bracket, words

OPERATOR = "operator"

_SCOPES = {"namespace_definition", "linkage_specification"}
_RECORDS = {"struct_specifier", "class_specifier", "union_specifier"}
_TYPES = {*_RECORDS, "enum_specifier", "type_definition", "alias_declaration"}
_NAMES = {"identifier", "type_identifier", "field_identifier", "namespace_identifier"}

_FUNCTION_BODY = re.compile(r"\)\s*(?:(?:const|noexcept|override)\s*)*(?:->[^{};]*)?\{")
_WORD = re.compile(r"\b(?P<word>[^\W\d]\w*)(?P<call>\s*\()?")
_CONTINUES = re.compile(r"\s*[{:]")
_LINKAGE = re.compile(r"\bextern\s*(?P<language>0 )\s*(?P<brace>\{)?")


class Form(StrEnum):
    FUNCTION = "function"
    VARIABLE = "variable"
    TYPE = "type"
    INSTANTIATION = "instantiation"
    OTHER = "other"
    """A macro's call, a using directive, or text that tree-sitter cannot read."""


@dataclass(frozen=True)
class Declaration:
    start: int
    end: int
    form: Form
    names: frozenset[str]
    """Every operator has the name OPERATOR."""
    methods: tuple["Declaration", ...] = ()


def without_directives(code: str) -> str:
    """Where the branches of an #if each open the same brace, only the first branch stays."""
    pieces, position = [], 0
    branches: list[int] = []  # for each open #if, the depth of braces at its start
    depth, skipped_from = 0, None
    for match in DIRECTIVE.finditer(code):
        text = code[position : match.start()]
        if skipped_from is None:
            depth += text.count("{") - text.count("}")
        pieces += [text if skipped_from is None else blank(text), blank(match[0])]
        position = match.end()
        if match["word"].startswith("if"):
            branches.append(depth)
        elif match["word"].startswith("el") and branches and depth != branches[-1]:
            skipped_from = skipped_from or len(branches)
        elif match["word"] == "endif" and branches:
            if skipped_from == len(branches):
                skipped_from = None
            branches.pop()
    return "".join(pieces) + code[position:]


def outline(code: str, macros: Macros) -> list[Declaration]:
    """`code` has no comments, literals or directives."""
    skeleton = _skeleton(code, macros)
    # One byte for each character, so that tree-sitter's offsets are the code's.
    tree = Parser(Language(tree_sitter_cuda.language())).parse(skeleton.encode("ascii", "replace"))
    return list(_Outliner(code).scope(tree.root_node))


def _skeleton(code: str, macros: Macros) -> str:
    """Less what would throw a parser that expands no macros: bodies, qualifiers, macro calls."""
    letters = list(code)

    def erase(start: int, end: int) -> None:
        letters[start:end] = " " * len(code[start:end])

    position = 0
    while body := _FUNCTION_BODY.search(code, position):
        position = closing_bracket(code, body.end() - 1)
        erase(body.end(), position)
    for linkage in _LINKAGE.finditer("".join(letters)):
        if linkage["brace"]:
            letters[linkage.start("language") : linkage.end("language")] = '""'
        else:
            erase(*linkage.span())
    hollow, position = "".join(letters), 0
    while match := _WORD.search(hollow, position):
        word, position = match["word"], match.end("word")
        is_call = match["call"] and word in ATTRIBUTES | macros.with_arguments
        if word in macros.decorations:
            position = closing_bracket(hollow, match.end() - 1) + 1 if is_call else position
            erase(match.start(), position)
        elif (is_call or (match["call"] and word.isupper())) and _opens_statement(letters, match):
            end = closing_bracket(hollow, match.end() - 1)
            if end < len(code) and not _CONTINUES.match(hollow, end + 1):
                erase(position, end)
                letters[end], position = ";", end
    return "".join(letters)


def _opens_statement(letters: list[str], word: re.Match[str]) -> bool:
    before = (letters[offset] for offset in range(word.start() - 1, -1, -1))
    return next((letter for letter in before if not letter.isspace()), ";") in ";{}"


class _Outliner:
    def __init__(self, code: str) -> None:
        self._code = code

    def scope(self, scope: Node) -> Iterator[Declaration]:
        start = scope.start_byte if scope.parent else 0
        for node in scope.children:
            text = self._code[start : node.end_byte].lstrip()
            if node.type in _SCOPES and (body := node.child_by_field_name("body")):
                yield from self.scope(body)
            elif node.is_named and words(text):
                # It starts with whatever the skeleton lacks in front of it.
                yield self._declaration(node, node.end_byte - len(text))
            start = node.end_byte

    def _declaration(self, whole: Node, start: int) -> Declaration:
        node = whole
        while node.type == "template_declaration":
            node = node.named_children[-1]
        kind = node.child_by_field_name("type")
        defined = kind if kind and kind.child_by_field_name("body") else node
        declarators = node.children_by_field_name("declarator")
        names = {name for each in (*declarators, defined) if (name := _name(each))}
        methods: tuple[Declaration, ...] = ()
        if node.type == "template_instantiation":
            form = Form.INSTANTIATION
        elif defined.type in _TYPES or node.type == "namespace_alias_definition":
            form, body = Form.TYPE, defined.child_by_field_name("body")
            if body and defined.type in _RECORDS:
                methods = tuple(each for each in self.scope(body) if each.form == Form.FUNCTION)
            elif body:
                names |= words(self._code[body.start_byte : body.end_byte])
        elif names and any(map(_is_function, declarators)):
            form = Form.FUNCTION
        elif names and declarators and not node.has_error:
            form = Form.VARIABLE
        else:
            form, names = Form.OTHER, set()
        return Declaration(start, whole.end_byte, form, frozenset(names), methods)


def _inner(node: Node) -> Node | None:
    inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
    if node.type in ("reference_declarator", "parenthesized_declarator", "destructor_name"):
        return node.named_children[-1] if node.named_children else None
    return inner


def _name(node: Node | None) -> str | None:
    while node and node.type not in _NAMES:
        if node.type.startswith("operator_"):
            return OPERATOR
        node = _inner(node)
    return node.text.decode() if node and node.text else None


def _is_function(node: Node | None) -> bool:
    while node and node.type not in ("function_declarator", "operator_cast"):
        node = _inner(node)
    return node is not None
