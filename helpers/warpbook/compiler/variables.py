"""The name, type and shape of each variable in memory, from a -G build's debug information."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from warpbook.compiler.build import Build
from warpbook.compiler.dwarf import Attribute, Entry, Tag, read_entries
from warpbook.compiler.lines import file_numbers
from warpbook.compiler.shared_probes import PROBE_PREFIX
from warpbook.dtypes import dtype_of

_KINDS = {0x02: "b", 0x04: "f", 0x05: "i", 0x06: "i", 0x07: "u", 0x08: "u", 0x10: "u"}
"""NumPy's letter for each of DWARF's encodings."""
_NUMBER_STRUCTS = {"__half": "float16", "__nv_bfloat16": "bfloat16"}
_POINTERS = (Tag.POINTER, Tag.REFERENCE, Tag.RVALUE_REFERENCE)
_STRUCTS = (Tag.STRUCT, Tag.CLASS, Tag.UNION)
_VECTOR = re.compile(r"(?:u?(?:char|short|int|long|longlong)|float|double|__half|__nv_bfloat16)\d")
_STORED = re.compile(
    r"^(?:\.\w+ )*?\.(global|const) [^=;\n]*?\.[a-z](\d+) ([\w$]+)(?:\[(\d+)\])?", re.M
)


@dataclass(frozen=True)
class ArrayType:
    element: str
    """As C spells it."""
    dtype: np.dtype
    """A struct's has its fields."""
    shape: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)

    @property
    def is_pointer(self) -> bool:
        return self.element.endswith("*")


@dataclass(frozen=True)
class LocalVariable:
    name: str
    offset: int
    """In its function's local memory."""
    type: ArrayType
    line: int
    """Of its declaration."""


@dataclass(frozen=True)
class Declared:
    """A __device__ or __constant__ variable, as the host sees it."""

    name: str
    symbol: str
    dtype: np.dtype
    shape: tuple[int, ...]
    is_constant: bool


class DebugInfo:
    """Nothing is read until something is asked."""

    def __init__(self, sections: str) -> None:
        self.sections = sections
        self.type_of = cache(self._type_of)

    def _type_of(self, symbol: str, size: int | None) -> ArrayType | None:
        """Of a global, constant or shared variable."""
        if symbol in self._placed:
            return self.type_of_variable(self._placed[symbol][0])
        name = source_name(symbol)
        probes = [(function, self._pointee(probe)) for function, probe in self._probes(name)]
        fitting = [(function, type) for function, type in probes if type and type.size == size]
        # A variable's symbol holds the symbol of its function.
        own = [type for function, type in fitting if symbol.startswith(f"_ZZ{function}E")]
        types = set(own or (type for _, type in fitting))
        return types.pop() if len(types) == 1 else None

    def locals_in(self, depot: str) -> list[LocalVariable]:
        """The variables in a function's local memory, less pointers and the compiler's own."""
        found = []
        for entry in self._placed.get(depot, []):
            name, type = self.origin(entry).name, self.type_of_variable(entry)
            if entry.place and name and type and type.size and not type.is_pointer:
                line = self.origin(entry).numbers.get(Attribute.LINE, 0)
                found.append(LocalVariable(name, entry.place.offset, type, line))
        return found

    def structs_of_size(self, size: int) -> set[ArrayType]:
        entries = (each for each in self.entries.values() if each.tag in _STRUCTS and each.name)
        types = (self._struct(e) for e in entries if e.numbers.get(Attribute.BYTE_SIZE) == size)
        return set(types)

    def is_const(self, symbol: str) -> bool:
        entry = self._inner(self._placed[symbol][0])
        while entry and entry.tag not in (Tag.CONST, *_POINTERS, Tag.ENUM):
            entry = self._inner(entry)
        return entry is not None and entry.tag == Tag.CONST

    def file_of(self, symbol: str) -> int | None:
        """The number of the file that declares a variable outside any function."""
        entries = self._placed.get(symbol)
        return entries[0].numbers.get(Attribute.FILE) if entries else None

    @cached_property
    def entries(self) -> dict[int, Entry]:
        return read_entries(self.sections)

    @cached_property
    def _placed(self) -> dict[str, list[Entry]]:
        placed: dict[str, list[Entry]] = {}
        for entry in self.entries.values():
            if entry.place and entry.tag in (Tag.VARIABLE, Tag.PARAMETER):
                placed.setdefault(entry.place.symbol, []).append(entry)
        return placed

    def _probes(self, name: str) -> Iterator[tuple[str, Entry]]:
        """Each probe for a variable of this name, with its function as a mangled name holds it."""
        function = ""
        for entry in self.entries.values():  # a function comes before its variables
            if entry.tag == Tag.FUNCTION:
                symbol = entry.symbol
                function = symbol[2:] if symbol.startswith("_Z") else f"{len(symbol)}{symbol}"
            elif entry.name == PROBE_PREFIX + name:
                yield function, entry

    def origin(self, entry: Entry) -> Entry:
        """An inlined function's variable leaves its name and type to the function's own entry."""
        return self.entries.get(entry.numbers.get(Attribute.ORIGIN, -1), entry)

    def _inner(self, entry: Entry) -> Entry | None:
        return self.entries.get(entry.numbers.get(Attribute.TYPE, -1))

    def type_of_variable(self, variable: Entry) -> ArrayType | None:
        return self._type(self._inner(self.origin(variable)))

    def is_reference(self, variable: Entry) -> bool:
        entry = self._inner(self.origin(variable))
        while entry and entry.tag not in _POINTERS:
            entry = self._inner(entry)
        return entry is not None and entry.tag != Tag.POINTER

    def _pointee(self, probe: Entry) -> ArrayType | None:
        pointer = self._inner(probe)
        return self._type(self._inner(pointer)) if pointer else None

    def _type(self, entry: Entry | None) -> ArrayType | None:
        if entry is None:
            return None
        size = entry.numbers.get(Attribute.BYTE_SIZE, 0)
        if entry.tag in _POINTERS:
            return ArrayType("void*", np.dtype(np.uint64))
        if entry.tag in _STRUCTS:
            return self._struct(entry) if size else None
        if entry.tag in (Tag.BASE, Tag.ENUM) and size:
            kind = _KINDS.get(entry.numbers.get(Attribute.ENCODING, 0), "i")
            return ArrayType(entry.name, np.dtype(f"{kind if size <= 8 else 'V'}{size}"))
        inner = self._type(self._inner(entry))  # through const, volatile and typedef
        if inner and entry.tag == Tag.ARRAY:
            lengths = (each.numbers.get(Attribute.COUNT, 0) for each in entry.children)
            return replace(inner, shape=(*lengths, *inner.shape))
        return inner

    def _struct(self, entry: Entry) -> ArrayType:
        if entry.name in _NUMBER_STRUCTS:
            return ArrayType(entry.name, dtype_of(_NUMBER_STRUCTS[entry.name]))
        size = entry.numbers[Attribute.BYTE_SIZE]
        fields = {}
        for member in entry.children:
            offset = member.numbers.get(Attribute.MEMBER_OFFSET)
            if offset is None or Attribute.BIT_SIZE in member.numbers or not member.name:
                continue
            type = self._type(self._inner(member))
            if type and type.size and offset + type.size <= size:
                fields[member.name] = (np.dtype((type.dtype, type.shape)), offset)
        layout: Any = {  # NumPy's own type for this is private
            "names": list(fields),
            "formats": [dtype for dtype, _ in fields.values()],
            "offsets": [offset for _, offset in fields.values()],
            "itemsize": size,
        }
        return ArrayType(entry.name or "struct", np.dtype(layout))


@lru_cache(maxsize=16)
def debug_info(sections: str) -> DebugInfo:
    return DebugInfo(sections)


def declared_variables(debug_build: Build) -> list[Declared]:
    """The __device__, __managed__ and __constant__ variables of the user's files.

    Those that are `const` are left out: the compiler may have folded their values into the code.
    A function's static variable has no recorded type, and comes as bytes.
    """
    info, declared = debug_info(debug_build.debug_sections), []
    own_files = file_numbers(debug_build.ptx, [file.alias for file in debug_build.source.files])
    for space, bits, symbol, length in _STORED.findall(debug_build.ptx):
        size = int(bits) // 8 * int(length or 1)
        type = info.type_of(symbol, size)
        if type and info.file_of(symbol) in own_files:
            if PROBE_PREFIX in symbol or info.is_const(symbol):
                continue
            dtype, shape = _for_host(type)
            declared.append(
                Declared(qualified_name(symbol), symbol, dtype, shape, space == "const")
            )
        elif symbol.startswith("_ZZ") and _is_static_in(debug_build, source_name(symbol)):
            name, dtype = source_name(symbol), np.dtype(np.uint8)
            declared.append(Declared(name, symbol, dtype, (size,), space == "const"))
    return declared


def _is_static_in(build: Build, name: str) -> bool:
    return bool(
        re.search(
            rf"\bstatic\b(?![^;=]{{0,200}}\bconst)[^;(){{}}=]{{0,200}}\b{re.escape(name)}\b",
            build.source.code,
        )
    )


def _for_host(type: ArrayType) -> tuple[np.dtype, tuple[int, ...]]:
    if type.dtype.names is None:
        return type.dtype, type.shape
    if type.dtype.names and _VECTOR.fullmatch(type.element):
        lane = type.dtype[0]
        return lane, (*type.shape, type.dtype.itemsize // lane.itemsize)
    return np.dtype(f"V{type.dtype.itemsize}"), type.shape


def qualified_name(symbol: str) -> str:
    """`ns::taps` from _ZN2ns4tapsE."""
    parts, rest = [], symbol.removeprefix("_ZN")
    while symbol.startswith("_ZN") and (length := re.match(r"L?(\d+)", rest)):
        end = length.end() + int(length[1])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    named = [part for part in parts if not part.startswith(("_INTERNAL_", "_GLOBAL__N"))]
    return "::".join(named) or source_name(symbol)


def source_name(symbol: str) -> str:
    """`slots` from _ZZ6kernelE5slots: a mangled name ends in a length and that many letters."""
    if symbol.startswith("_Z"):
        for ending in (symbol, re.sub(r"(_\d+|E)$", "", symbol)):
            for length in range(1, len(ending)):
                if ending[:-length].endswith(str(length)) and not ending[-length].isdigit():
                    return ending[-length:]
    return symbol
