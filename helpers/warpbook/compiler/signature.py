"""A kernel's parameters: types from the compiler, names from the source."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from warpbook.dtypes import dtype_of

_POINTER, _CONST = 1 << 8, 1 << 9  # as in signature.hpp

_C_NAMES = {
    "b1": "bool",
    "i1": "char",
    "i2": "short",
    "i4": "int",
    "i8": "long long",
    "u1": "unsigned char",
    "u2": "unsigned short",
    "u4": "unsigned",
    "u8": "unsigned long long",
    "f2": "__half",
    "E2": "__nv_bfloat16",
    "f4": "float",
    "f8": "double",
    "V0": "void",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    code: int

    @cached_property
    def is_pointer(self) -> bool:
        return bool(self.code & _POINTER)

    @property
    def is_const(self) -> bool:
        return bool(self.code & _CONST)

    @property
    def size(self) -> int:
        """Bytes in the value, or in one of the things pointed to."""
        return self.code >> 16

    @cached_property
    def dtype(self) -> np.dtype[Any] | None:
        """The type of the value or of what it points to; None for a struct or void."""
        if self._type.startswith("V"):
            return None
        return dtype_of("bfloat16" if self._type == "E2" else self._type)

    @property
    def _type(self) -> str:
        return f"{chr(self.code & 0xFF)}{self.size}"

    def __str__(self) -> str:
        c_name = _C_NAMES.get(self._type, "struct")
        return f"{'const ' * self.is_const}{c_name}{'*' * self.is_pointer} {self.name}"


@dataclass(frozen=True)
class Signature:
    name: str
    symbol: str
    """The kernel's name in PTX and cubin."""
    parameters: tuple[Parameter, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"


def probe_expression(name: str) -> str:
    """A name expression whose lowered name holds the parameter types of kernel `name`."""
    return f"&warpbook_signature::probe<decltype(warpbook_signature::describe(&{name}))>"


def read_signature(name: str, symbol: str, lowered_probe: str, code: str) -> Signature:
    codes = [int(each) for each in re.findall(r"Ly(\d+)E", lowered_probe)]
    names = _declared_kernels(code).get(name.split("<")[0].split("::")[-1], [])
    if len(names) != len(codes):
        names = [f"argument{position + 1}" for position in range(len(codes))]
    return Signature(name, symbol, tuple(map(Parameter, names, codes)))


def kernel_names(code: str) -> list[str]:
    return list(_declared_kernels(code))


def _declared_kernels(code: str) -> dict[str, list[str]]:
    kernels = {}
    for declaration in re.findall(r"__global__([^{;]{0,2000})", code):
        if match := re.search(r"(\w+)\s*\(([^()]*)\)\s*$", declaration):
            plain = re.sub(r"<[^()]*?>|\[.*?\]|=[^,]*", "", match[2])
            words = (re.findall(r"\w+", parameter) for parameter in plain.split(","))
            kernels[match[1]] = [each[-1] for each in words if each and each != ["void"]]
    return kernels
