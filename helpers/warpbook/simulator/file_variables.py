"""A file's __device__ and __constant__ variables. All its kernels and both builds share them."""

import re
from functools import cached_property

import numpy as np

from warpbook.compiler.build import Build
from warpbook.compiler.variables import Declared, declared_variables, source_name
from warpbook.simulator.parser import parse_constant
from warpbook.simulator.program import Program
from warpbook.simulator.ptx import BITS, UnsupportedError, Variable


class FileVariables:
    def __init__(self, debug_build: Build) -> None:
        self.debug_build = debug_build
        self._data: dict[str, np.ndarray] = {}
        self._handed_out: set[str] = set()
        self.host_has_device_variable = False

    @cached_property
    def declared(self) -> list[Declared]:
        return declared_variables(self.debug_build)

    def data(self, variable: Variable, program: Program) -> np.ndarray:
        if variable.is_literal:
            return _initial_bytes(variable, program)
        if variable.name not in self._data:
            self._data[variable.name] = _initial_bytes(variable, program)
        return self._data[variable.name]

    def hand_out(self, declared: Declared, program: Program) -> np.ndarray:
        """A view for the host. It may write zeros, which nothing could see, so this sets it."""
        variable = program.module.variable(declared.symbol)
        assert variable
        self._handed_out.add(variable.name)
        self.host_has_device_variable |= not declared.is_constant
        return self.data(variable, program).view(declared.dtype).reshape(declared.shape)

    def is_unset(self, variable: Variable) -> bool:
        """Only the host can write a __constant__, so one with no initializer waits for that."""
        if variable.space != "const" or variable.initial or variable.name in self._handed_out:
            return False
        # The PTX leaves out an initializer of zeros.
        name = re.escape(source_name(variable.name))
        bare = rf"\b__constant__\b[^;{{}}=]{{0,200}}\b{name}\s*(?:\[[^\];]*\]\s*)*[;,]"
        return bool(re.search(bare, self.debug_build.source.code))


def _initial_bytes(variable: Variable, program: Program) -> np.ndarray:
    data = np.zeros(variable.size or 0, np.uint8)
    words = [_initial_word(each.strip(), program) for each in variable.initial.split(",") if each]
    if words:
        size = variable.word_size
        data.view(BITS[size])[: len(words)] = [word % (1 << 8 * size) for word in words]
    return data


def _initial_word(text: str, program: Program) -> int:
    pointer = re.fullmatch(r"(?:generic\()?([A-Za-z_$][\w$]*)\)?(?:\+(\d+))?", text)
    if pointer and (target := program.module.variable(pointer[1])):
        return program.addresses.address(target) + int(pointer[2] or 0)
    if pointer or "(" in text:
        raise UnsupportedError("a table of function pointers")
    return int(parse_constant(text).value)
