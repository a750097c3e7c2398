"""printf: a format and a buffer of arguments, both read from the simulated memory."""

import re
import struct
from collections.abc import Callable

import numpy as np

from warpbook.backend import MAX_PRINTED
from warpbook.simulator.access import AccessMode
from warpbook.simulator.group import Group
from warpbook.simulator.locate import locate

_CONVERSION = re.compile(r"%([-+ #0]*)(\d{1,3}|\*)?(?:\.(\d{0,3}|\*))?(hh|h|ll|l|z)?([a-zA-Z%])")


def _memory_from(group: Group, address: int, slot: int, length: int) -> bytes:
    thread = Group(group.machine, np.array([slot]), group.frame, group.block)
    for access in locate(thread, np.array([address]), AccessMode("load", 1)):
        start = int(access.region.word_index(access.index, 1)[0])
        return access.region.data[start : start + length].tobytes()
    return b""


def read_string(group: Group, address: int, slot: int) -> str:
    text = _memory_from(group, address, slot, MAX_PRINTED)
    return text.split(b"\0")[0].decode(errors="replace")


def print_all(group: Group, formats: np.ndarray, buffers: np.ndarray) -> None:
    machine = group.machine
    for slot, text, buffer in zip(
        group.threads, group.each(formats), group.each(buffers), strict=True
    ):
        if machine.printed_size > MAX_PRINTED:
            return
        arguments = _memory_from(group, buffer, slot, 256) if buffer else b""
        line = _format(
            read_string(group, text, slot),
            arguments.ljust(512, b"\0"),
            lambda address, slot=slot: read_string(group, address, slot),  # type: ignore[misc]
        )
        machine.printed.append(line)
        machine.printed_size += max(len(line), 1)


def _format(text: str, arguments: bytes, string_at: Callable[[int], str]) -> str:
    position = 0

    def take(code: str) -> int:
        nonlocal position
        size = struct.calcsize(code)
        position = min(-(-position // size) * size + size, len(arguments))
        return struct.unpack_from(code, arguments, position - size)[0]  # type: ignore[no-any-return]

    def convert(match: re.Match[str]) -> str:
        flags, width, precision, length, letter = match.groups()
        if letter not in "diuoxXcspfFeEgGaA":
            return "%" if letter == "%" else match[0]
        width, precision = (
            str(min(abs(take("i")), 999)) if n == "*" else n for n in (width, precision)
        )
        spec = f"%{flags}{width or ''}{'' if precision is None else '.' + precision}"
        if letter == "s":
            return f"{spec}s" % string_at(take("q"))
        if letter == "p":
            return f"{take('Q'):#x}"
        if letter in "aA":
            return float(take("d")).hex()
        if letter in "fFeEgG":
            return f"{spec}{letter}" % take("d")
        code = "q" if length in ("l", "ll", "z") else "i"
        number = take(code if letter in "di" else code.upper())
        return f"{spec}{letter}" % (number & 0xFF if letter == "c" else number)

    return _CONVERSION.sub(convert, text)
