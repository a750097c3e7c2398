"""Reads the tree of debug entries that NVRTC writes after a -G build's PTX, as DWARF version 2."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum


class Tag(IntEnum):
    ARRAY = 0x01
    CLASS = 0x02
    ENUM = 0x04
    PARAMETER = 0x05
    BLOCK = 0x0B
    POINTER = 0x0F
    REFERENCE = 0x10
    STRUCT = 0x13
    UNION = 0x17
    INLINED_CALL = 0x1D
    BASE = 0x24
    CONST = 0x26
    FUNCTION = 0x2E
    VARIABLE = 0x34
    RVALUE_REFERENCE = 0x42


class Attribute(IntEnum):
    LOCATION = 0x02
    NAME = 0x03
    BYTE_SIZE = 0x0B
    BIT_SIZE = 0x0D
    FIRST_LABEL = 0x11
    END_LABEL = 0x12
    CONSTANT = 0x1C
    ORIGIN = 0x31
    COUNT = 0x37
    MEMBER_OFFSET = 0x38
    FILE = 0x3A
    LINE = 0x3B
    ENCODING = 0x3E
    SPECIFICATION = 0x47
    TYPE = 0x49
    CALL_LINE = 0x59
    SYMBOL = 0x2007


@dataclass(frozen=True)
class Place:
    """Where a variable lives, if that is a fixed distance from a symbol."""

    symbol: str
    offset: int


@dataclass
class Entry:
    tag: int
    numbers: dict[int, int] = field(default_factory=dict)
    """Its numeric attributes. One that refers to another entry holds that entry's position."""
    name: str = ""
    symbol: str = ""
    place: Place | None = None
    register: str = ""
    """The one that holds a variable for all its life."""
    labels: dict[int, str] = field(default_factory=dict)
    """Its attributes that are a label in the PTX, or a position in another section."""
    children: list["Entry"] = field(default_factory=list)


@dataclass(frozen=True)
class Stay:
    """From one label up to another, a variable is in this register, or has this value."""

    first: str
    end: str
    home: str | int | None
    """None if it is neither."""


# An attribute's form says how it is stored.
_FIXED_SIZES = {0x01: 8, 0x05: 2, 0x06: 4, 0x07: 8, 0x0B: 1, 0x0C: 1, 0x0E: 4, 0x10: 8, 0x13: 4}
_BLOCK_LENGTH_SIZES = {0x03: 2, 0x04: 4, 0x0A: 1}
_STRING, _SIGNED = 0x08, 0x0D
_UNIT_HEADER_BYTES = 11
_OP_ADDRESS, _OP_UNSIGNED, _OP_SIGNED, _OP_ADD, _OP_REGISTER = 0x03, 0x10, 0x11, 0x23, 0x90
_OP_IS_VALUE = b"\x9f"
_DIRECTIVE = re.compile(r"\.b(8|16|32|64)\s+([^\n]+)")


class _Section:
    """Bytes, read from front to back. Symbols stand as zeros, and are kept by their position."""

    def __init__(self, sections: str, name: str) -> None:
        self.data = bytearray()
        self.symbols: dict[int, str] = {}
        self.position = 0
        match = re.search(rf"\.section\s+\.{name}\s*\{{([^}}]*)", sections)
        for bits, values in _DIRECTIVE.findall(match[1] if match else ""):
            if not values[0].isdigit():
                self.symbols[len(self.data)] = values.strip()
                self.data += bytes(int(bits) // 8)
            elif bits == "8":
                self.data.extend(map(int, values.split(",")))
            else:
                self.data += int(values).to_bytes(int(bits) // 8, "little")

    def fixed(self, size: int) -> int:
        self.position += size
        return int.from_bytes(self.data[self.position - size : self.position], "little")

    def leb128(self) -> int:
        """Seven bits a byte, lowest first. The top bit says that more follow."""
        value = shift = 0
        while True:
            byte = self.fixed(1)
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def signed_leb128(self) -> int:
        start, value = self.position, self.leb128()
        sign = 1 << 7 * (self.position - start) - 1
        return (value ^ sign) - sign

    def home(self, end: int) -> str | int | None:
        """An expression that is one register or one number. A register's name is its number."""
        operation = self.fixed(1)
        number = self.signed_leb128() if operation == _OP_SIGNED else self.leb128()
        is_whole = self.position <= end and self.data[self.position : end] in (b"", _OP_IS_VALUE)
        if is_whole and operation == _OP_REGISTER:
            return number.to_bytes(-(-number.bit_length() // 8), "big").decode(errors="replace")
        return number if is_whole and operation in (_OP_SIGNED, _OP_UNSIGNED) else None

    def string(self) -> str:
        start = self.position
        self.position = self.data.index(0, start) + 1
        return self.data[start : self.position - 1].decode(errors="replace")

    def place(self, end: int) -> Place | None:
        """An expression that takes a symbol's address, may add to it, and does nothing else."""
        if self.fixed(1) != _OP_ADDRESS or self.position not in self.symbols:
            return None
        symbol = self.symbols[self.position]
        self.position += 8
        if self.position == end:
            return Place(symbol, 0)
        offset = self.leb128() if self.fixed(1) == _OP_ADD else None
        return Place(symbol, offset) if offset is not None and self.position == end else None


@dataclass(frozen=True)
class _Layout:
    tag: int
    has_children: bool
    attributes: list[tuple[int, int]]
    """Each one's kind and form."""


def _layouts(section: _Section) -> Iterator[tuple[int, _Layout]]:
    while code := section.leb128():  # past the end, everything reads as 0
        tag, has_children = section.leb128(), bool(section.fixed(1))
        attributes = list(iter(lambda: (section.leb128(), section.leb128()), (0, 0)))
        yield code, _Layout(tag, has_children, attributes)


def read_entries(sections: str) -> dict[int, Entry]:
    """Every entry, by its position."""
    layouts = dict(_layouts(_Section(sections, "debug_abbrev")))
    info = _Section(sections, "debug_info")
    info.position = _UNIT_HEADER_BYTES
    entries: dict[int, Entry] = {}
    parents = [Entry(0)]
    while parents and info.position < len(info.data):
        position, code = info.position, info.leb128()
        if not code:
            parents.pop()
            continue
        entries[position] = entry = _read_entry(info, layouts[code])
        parents[-1].children.append(entry)
        if layouts[code].has_children:
            parents.append(entry)
    return entries


def read_stays(sections: str) -> dict[str, list[Stay]]:
    """For the variables that move between registers, by the label that their entries give."""
    section = _Section(sections, "debug_loc")
    lists: dict[str, list[Stay]] = {}
    stays = lists[".debug_loc"] = []
    while section.position < len(section.data):
        first, end = (section.symbols.get(section.position + each) for each in (0, 8))
        section.position += 16
        if first and end:
            length = section.fixed(2)
            after = section.position + length
            stays.append(Stay(first, end, section.home(after)))
            section.position = after
        else:
            stays = lists[f".debug_loc+{section.position}"] = []
    return lists


def _read_entry(info: _Section, layout: _Layout) -> Entry:
    entry = Entry(layout.tag)
    for attribute, form in layout.attributes:
        if form in _FIXED_SIZES:
            if info.position in info.symbols:
                entry.labels[attribute] = info.symbols[info.position]
            entry.numbers[attribute] = info.fixed(_FIXED_SIZES[form])
        elif form == _STRING:
            text = info.string()
            if attribute == Attribute.NAME:
                entry.name = text
            elif attribute == Attribute.SYMBOL:
                entry.symbol = text
        elif form in _BLOCK_LENGTH_SIZES:
            length = info.fixed(_BLOCK_LENGTH_SIZES[form])
            end = info.position + length
            if attribute == Attribute.LOCATION and info.data[info.position] == _OP_REGISTER:
                entry.register = str(info.home(end) or "")
            elif attribute == Attribute.LOCATION:
                entry.place = info.place(end)
            elif attribute == Attribute.CONSTANT:
                entry.numbers[attribute] = info.fixed(length)
            elif attribute == Attribute.MEMBER_OFFSET and info.fixed(1) == _OP_ADD:
                entry.numbers[attribute] = info.leb128()
            info.position = end
        else:
            entry.numbers[attribute] = info.signed_leb128() if form == _SIGNED else info.leb128()
    return entry
