"""A kernel's parameters: types from the compiler, names from the source."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from warpbook.compiler.layout import Layout
from warpbook.compiler.tokens import DIRECTIVE, closing_bracket
from warpbook.dtypes import dtype_of

_POINTER, _CONST, _PAIR, _ANY_RANK = 1 << 8, 1 << 9, 1 << 10, 1 << 11  # as in signature.hpp

_KERNEL_HEAD = re.compile(r"__global__((?:(?!__global__)[^{;]){0,8000}+)\{")
_CALL = re.compile(r"\b(\w+)\s*(?:<[^()]*>\s*)?\(")
_QUALIFIERS = {"const", "volatile", "struct", "__restrict__", "__restrict", "__grid_constant__"}
_TYPE_WORDS = {"char", "short", "int", "long", "unsigned", "signed", "double"}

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
    "c8": "complex<float>",
    "c16": "complex<double>",
    "V0": "void",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    code: int

    @cached_property
    def is_pointer(self) -> bool:
        """True of an accessor too, which is a pointer with a `layout`."""
        return bool(self.code & _POINTER)

    @cached_property
    def layout(self) -> Layout | None:
        index_bytes, axes = divmod(self.code >> 48, 256)
        if not axes:
            return None
        return Layout(axes, index_bytes, takes_fewer_axes=bool(self.code & _ANY_RANK))

    @property
    def is_const(self) -> bool:
        return bool(self.code & _CONST)

    @property
    def size(self) -> int:
        """Bytes in the value, or in one of the things pointed to."""
        return self.code >> 16 & 0xFFFF_FFFF

    @cached_property
    def dtype(self) -> np.dtype[Any] | None:
        """The type of the value or of what it points to; None for a struct or void."""
        if self._type.startswith("V"):
            return None
        return dtype_of("bfloat16" if self._type == "E2" else self._type)

    @cached_property
    def dtypes(self) -> tuple[np.dtype[Any], ...]:
        """Those of the arrays that a pointer takes: `dtype`, and complex for float2 and double2.

        Empty for a struct or void, which take any.
        """
        if self.dtype is None:
            return ()
        if self.code & _PAIR:
            return self.dtype, dtype_of(f"c{2 * self.size}")
        return (self.dtype,)

    @property
    def _type(self) -> str:
        return f"{chr(self.code & 0xFF)}{self.size}"

    def __str__(self) -> str:
        c_name = _C_NAMES.get(self._type, "struct")
        if self.code & _PAIR:
            c_name += "2"
        if self.layout:
            c_name = self.layout.type_name(c_name)
        elif self.is_pointer:
            c_name += "*"
        return f"const {c_name} {self.name}" if self.is_const else f"{c_name} {self.name}"


@dataclass(frozen=True)
class Signature:
    name: str
    symbol: str
    """The kernel's name in PTX and cubin."""
    parameters: tuple[Parameter, ...]

    def __str__(self) -> str:
        return f"{_split(self.name)[0]}({', '.join(map(str, self.parameters))})"


def name_expressions(names: Sequence[str]) -> list[str]:
    return [*map(_address, names), *map(_probe, names)]


def _split(name: str) -> tuple[str, str]:
    """One of several overloads is named with its parameters, as in `scale(float*, int)`."""
    for bracket in re.finditer(r"\(", name):
        if closing_bracket(name, bracket.start()) == len(name) - 1:
            return name[: bracket.start()], name[bracket.start() :]
    return name, ""


def _address(name: str) -> str:
    function, parameters = _split(name)
    return f"static_cast<void (*){parameters}>(&{function})" if parameters else f"&{name}"


def _probe(name: str) -> str:
    """A name expression whose lowered name holds the parameter types of kernel `name`."""
    return f"&warpbook_signature::probe<decltype(warpbook_signature::describe({_address(name)}))>"


def plain_name(name: str) -> str:
    """With no namespace and no template arguments."""
    return _split(name)[0].split("<")[0].split("::")[-1].strip()


def arguments_in(name: str) -> str:
    """All that follows the function's own name: template arguments, and parameters."""
    return re.sub(r"^[^<(]*", "", name)


def read_signature(name: str, lowered_names: Mapping[str, str], code: str) -> Signature:
    """A parameter is `argumentN` if it has no name, or if two definitions disagree on it."""
    codes = [int(each) for each in re.findall(r"Ly(\d+)E", lowered_names[_probe(name)])]
    definitions = [
        parameters
        for parameters in map(_parameter_names, overloads(plain_name(name), code))
        if len(parameters) == len(codes)
    ]
    written = [{each[position] for each in definitions} for position in range(len(codes))]
    names = [each.pop() if len(each) == 1 else None for each in written]
    distinct: list[str] = []
    for position, each in enumerate(names, 1):
        if each is None or names.count(each) > 1:
            each = f"argument{position}"
            while each in names:
                each += "_"
        distinct.append(each)
    return Signature(name, lowered_names[_address(name)], tuple(map(Parameter, distinct, codes)))


def kernel_names(code: str) -> list[str]:
    return list(dict.fromkeys(kernel for kernel, _ in _definitions(code)))


def overloads(name: str, code: str) -> list[str]:
    """The parameters, as written, of each kernel with this plain name."""
    return list(dict.fromkeys(each for kernel, each in _definitions(code) if kernel == name))


def _definitions(code: str) -> Iterator[tuple[str, str]]:
    for head in _KERNEL_HEAD.findall(DIRECTIVE.sub("", code)):
        position, last = 0, None
        while call := _CALL.search(head, position):  # __launch_bounds__(...) may come first
            position = closing_bracket(head, call.end() - 1)
            last = call[1], head[call.end() : position]
        if last:
            yield last[0], " ".join(last[1].split())


def _parameter_names(parameters: str) -> list[str | None]:
    parameters = re.sub(r"\(\s*[*&]([\w\s]*)\)", r"* \1", parameters)  # as in `float (*x)[4]`
    nested = 1
    while nested:
        parameters, nested = re.subn(r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>", " ", parameters)
    if parameters.strip() in ("", "void"):
        return []
    return [_parameter_name(each.split("=")[0]) for each in parameters.split(",")]


def _parameter_name(parameter: str) -> str | None:
    parts = re.findall(r"[\w:]+|[*&]", parameter)
    *before, last = [part for part in parts if part not in _QUALIFIERS] or [""]
    return last if before and last.isidentifier() and last not in _TYPE_WORDS else None
