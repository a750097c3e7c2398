"""printf: a format and a buffer of arguments, both read from the simulated memory."""

import ctypes
import re
import struct
from collections.abc import Callable

import numpy as np

from warpbook.backend import MAX_PRINTED
from warpbook.simulator.access import AccessKind, AccessMode
from warpbook.simulator.group import Group
from warpbook.simulator.locate import locate

_CONVERSION = re.compile(
    r"%([-+ #0]*)(\d{1,3}|\*)?(?:\.(\*|\d{0,3}))?(hh|h|ll|l|z)?([a-zA-Z%])", re.ASCII
)
_WIDEST = 999
_snprintf = ctypes.pythonapi["PyOS_snprintf"]
_snprintf.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p]  # and then any others


def _memory_from(group: Group, address: int, slot: int, length: int) -> bytes:
    thread = Group(group.machine, np.array([slot]), group.frame, group.block)
    for access in locate(thread, np.array([address]), AccessMode(AccessKind.LOAD, 1)):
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
        if width == "*":
            width = str(min(max(take("i"), -_WIDEST), _WIDEST))  # a minus sign reads as a flag
        if precision == "*":
            digits = take("i")
            precision = str(min(digits, _WIDEST)) if digits >= 0 else None
        spec = f"%{flags}{width or ''}{'' if precision is None else '.' + precision}"
        if letter == "s":
            address = take("q")
            return f"{spec}s" % (string_at(address) if address else "(null)")
        if letter == "c":
            return f"{spec}c" % (take("i") & 0xFF)
        if letter == "p":
            return _as_c_prints(f"{spec}p", ctypes.c_void_p(take("Q")))
        if letter in "fFeEgGaA":
            return _as_c_prints(spec + letter, ctypes.c_double(take("d")))
        if length in ("l", "ll", "z"):
            return _as_c_prints(f"{spec}ll{letter}", ctypes.c_longlong(take("q")))
        return _as_c_prints(f"{spec}{length or ''}{letter}", ctypes.c_int(take("i")))

    return _CONVERSION.sub(convert, text)


def _as_c_prints(conversion: str, number: object) -> str:
    """The driver too leaves numbers to the host's C library, whose rules are not Python's."""
    text = ctypes.create_string_buffer(2 * _WIDEST)
    _snprintf(text, len(text), conversion.encode(), number)
    return text.value.decode(errors="replace")
