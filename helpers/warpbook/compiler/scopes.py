"""A function's variables in a -G build: where each can be seen, and where it gets a new value.

The debug information lists, in the order of the text, which register holds a variable. That does
not follow branches. So it is read here as assignments, which a run then meets in its own order.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from warpbook.compiler.dwarf import Attribute, Entry, Place, Stay, Tag, read_stays
from warpbook.compiler.shared_probes import PROBE_PREFIX
from warpbook.compiler.variables import ArrayType, DebugInfo

_LABEL = re.compile(r"\s*(\$\w+):")


@dataclass(frozen=True)
class Span:
    """Over these lines of the PTX, a variable is in this register, or has this value."""

    lines: range
    home: str | int | None


@dataclass(frozen=True, eq=False)
class SourceVariable:
    name: str
    type: ArrayType
    line: int
    """Of its declaration; 0 for a parameter."""
    is_reference: bool
    spans: tuple[Span, ...]
    place: Place | None
    """Where it lives, if that is in memory."""
    constant: int | None
    """The bits of one that never changes."""


@dataclass
class Scope:
    lines: range
    """Of the PTX."""
    function: str
    """Its name, if this is a function's outermost scope."""
    variables: list[SourceVariable] = field(default_factory=list)
    children: list["Scope"] = field(default_factory=list)
    call_line: int = 0
    """For an inlined function."""

    def around(self, ptx_line: int) -> list["Scope"]:
        """From this scope to the innermost that holds the line."""
        inner = [child for child in self.children if ptx_line in child.lines]
        return [self, *min(inner, key=_length).around(ptx_line)] if inner else [self]

    def all_variables(self) -> Iterator[SourceVariable]:
        yield from self.variables
        for child in self.children:
            yield from child.all_variables()


def _length(scope: Scope) -> int:
    return len(scope.lines)


class Scopes:
    def __init__(self, ptx: str, debug: DebugInfo, own_files: Collection[int]) -> None:
        self._debug, self._own_files = debug, own_files
        self._stays = read_stays(debug.sections)
        labels = (_LABEL.match(line) for line in ptx.split("\n"))
        self._labels = {label[1]: number for number, label in enumerate(labels, 1) if label}
        self._functions = [
            entry
            for entry in debug.entries.values()
            if entry.tag == Tag.FUNCTION and self._lines(entry) and self._is_own(entry)
        ]

    def function_at(self, ptx_line: int) -> Scope | None:
        """None for a library's."""
        entries = (each for each in self._functions if ptx_line in self._lines(each))
        return next((self._scope(each, self._lines(each), is_own=True) for each in entries), None)

    def _scope(self, entry: Entry, function_lines: range, *, is_own: bool) -> Scope:
        name = ""
        if entry.tag != Tag.BLOCK:
            is_own = self._is_own(entry)
            name = self._declaration(entry).name if is_own else ""
        scope = Scope(self._lines(entry), name, call_line=entry.numbers.get(Attribute.CALL_LINE, 0))
        for child in entry.children:
            if child.tag in (Tag.BLOCK, Tag.INLINED_CALL):
                scope.children.append(self._scope(child, function_lines, is_own=is_own))
            elif is_own and child.tag in (Tag.VARIABLE, Tag.PARAMETER):
                scope.variables += self._variable(child, function_lines)
        return scope

    def _variable(self, entry: Entry, function_lines: range) -> Iterator[SourceVariable]:
        origin, type = self._debug.origin(entry), self._debug.type_of_variable(entry)
        is_static = entry.place and entry.place.symbol.startswith("_ZZ")
        if not (origin.name and type and type.size) or is_static:
            return
        has_no_fields = type.dtype.names == ()  # such as an operator or a lambda
        if has_no_fields or origin.name == "this" or origin.name.startswith((PROBE_PREFIX, "__")):
            return
        stays = self._stays.get(entry.labels.get(Attribute.LOCATION, ""), [])
        spans = [Span(function_lines, entry.register)] if entry.register else map(self._span, stays)
        yield SourceVariable(
            origin.name,
            type,
            0 if entry.tag == Tag.PARAMETER else origin.numbers.get(Attribute.LINE, 0),
            self._debug.is_reference(entry),
            tuple(spans),
            entry.place,
            entry.numbers.get(Attribute.CONSTANT),
        )

    def _span(self, stay: Stay) -> Span:
        return Span(self._between(stay.first, stay.end), stay.home)

    def _lines(self, entry: Entry) -> range:
        labels = entry.labels
        return self._between(labels.get(Attribute.FIRST_LABEL), labels.get(Attribute.END_LABEL))

    def _between(self, first: str | None, end: str | None) -> range:
        if first in self._labels and end in self._labels:
            return range(self._labels[first], self._labels[end])
        return range(0)

    def _declaration(self, function: Entry) -> Entry:
        """A method's body leaves its name to the entry in its struct."""
        origin = self._debug.origin(function)
        return self._debug.entries.get(origin.numbers.get(Attribute.SPECIFICATION, -1), origin)

    def _is_own(self, function: Entry) -> bool:
        return self._declaration(function).numbers.get(Attribute.FILE) in self._own_files
