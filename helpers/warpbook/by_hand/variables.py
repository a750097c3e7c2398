"""A file's `__constant__` and `__device__` variables, which outlive the module that holds them.

The module is replaced when another kernel of the file is loaded, and when the file is edited.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from warpbook import foreign
from warpbook.backend import Array, Backend, Kernel
from warpbook.by_hand.reporting import warn
from warpbook.compiler.build import Build
from warpbook.compiler.source import Source
from warpbook.compiler.variables import Declared
from warpbook.errors import ArgumentError


class Module:
    """Kernels that were compiled together, and so share their variables."""

    def __init__(self, backend: Backend, builds: Sequence[Build]) -> None:
        self.backend, self.builds, self.source = backend, builds, builds[0].source
        self.kernels = backend.kernels(builds)
        self._any_kernel = next(iter(self.kernels.values()))

    @cached_property
    def variables(self) -> dict[str, Declared]:
        """By symbol."""
        return {each.symbol: each for each in self._any_kernel.declared_variables()}

    def array(self, symbol: str) -> Array:
        return self._any_kernel.variable_array(self.variables[symbol])

    def contents(self, symbol: str) -> bytes:
        return self.backend.to_host(self.array(symbol)).tobytes()

    def starts_as_address(self, symbol: str) -> bool:
        """Such as `int* p = &x`. That address means nothing in another module."""
        declaration = rf" {re.escape(symbol)}(\[\d+\])? = [^;]*(generic\(|\b_Z)"
        return re.search(declaration, self.builds[0].ptx) is not None


class Variables:
    def __init__(self) -> None:
        self.asked_for: set[str] = set()
        """The symbols that the user has had in hand, and may have set."""
        self._has_launched = False
        self._in_hand: WeakValueDictionary[str, Array] = WeakValueDictionary()
        self._stand_ins: list[tuple[Array, Array, Declared]] = []
        """Arrays that the user still holds from an earlier module, each with the present one.

        They stay good: values are copied in before each launch, and out after it.
        """

    def hand_out(self, kernel: Kernel, name: str) -> Array:
        declared = kernel.find_variable(name)
        array = self._in_hand.get(declared.symbol)
        if array is None:
            array = kernel.variable_array(declared)
            if isinstance(array, np.ndarray):  # so that a slice of it keeps it alive, as in CuPy
                array = np.lib.stride_tricks.as_strided(array)
            self._in_hand[declared.symbol] = array
            self.asked_for.add(declared.symbol)
        return array

    def before_launch(self) -> None:
        self._has_launched = True
        self._copy_in()

    def _copy_in(self) -> None:
        for held, present, _ in self._stand_ins:
            copy_into(present, held)

    def after_launch(self) -> None:
        for held, present, declared in self._stand_ins:
            if not declared.is_constant:
                copy_into(held, present)

    def move(self, old: Module, new: Module) -> None:
        """Carry the values over. After an edit, those that only kernels have seen start afresh."""
        self._copy_in()
        symbols = set(self.asked_for)
        if old.source == new.source:
            symbols |= {symbol for symbol, each in old.variables.items() if not each.is_constant}
        if not symbols:
            return
        untouched = Module(old.backend, old.builds)
        self._stand_ins = []
        for symbol in sorted(symbols):
            was, now = old.variables[symbol], new.variables.get(symbol)
            if now is None or (now.dtype, now.shape) != (was.dtype, was.shape):
                self._forget(was)
                continue
            initial = untouched.contents(symbol)
            if old.starts_as_address(symbol):
                if self._has_launched or symbol in self.asked_for:
                    warn(f"note: `{now.name}` holds an address, so it is back at its first value.")
            elif old.contents(symbol) != initial:
                if old.source == new.source or new.contents(symbol) == initial:
                    copy_into(new.array(symbol), old.array(symbol))
                else:
                    warn(f"note: the file gives `{now.name}` a new first value, which it now has.")
            if symbol in self.asked_for:
                self._follow(new.array(symbol), now)

    def _follow(self, present: Array, declared: Declared) -> None:
        held = self._in_hand.get(declared.symbol)
        if held is not None:
            copy_into(held, present)
            self._stand_ins.append((held, present, declared))

    def _forget(self, declared: Declared) -> None:
        if declared.symbol in self.asked_for:
            self.asked_for.remove(declared.symbol)
            self._in_hand.pop(declared.symbol, None)
            warn(
                f"note: `{declared.name}` has another type or size now, or is gone, so its values "
                f'are lost. To set it again, call kernel.variable("{declared.name}") anew.'
            )


def copy_into(target: Array, source: Array) -> None:
    """Byte by byte, because CuPy cannot assign a struct."""
    target.reshape(-1).view(np.uint8)[...] = source.reshape(-1).view(np.uint8)


def prepared_kernel(
    backend: Backend, source: Source, name: str, variables: Mapping[str, Any] | None
) -> Kernel:
    """Compiled for one launch, with these first values in the file's variables."""
    kernel = backend.kernels(backend.compile(source, [name]))[name]
    for variable, values in (variables or {}).items():
        _fill(kernel, variable, values)
    return kernel


def _fill(kernel: Kernel, name: str, values: Any) -> None:
    """Set a variable of a simulated kernel, refusing values that would change on the way."""
    array = kernel.variable(name)
    try:
        if not isinstance(values, np.ndarray) and hasattr(values, "__dlpack__"):
            values = foreign.as_numpy(values)
        foreign.require_plain(values)
    except ArgumentError as problem:
        raise ArgumentError(f"The variable `{name}` {problem}") from None
    try:
        given = np.asarray(values)
        if array.dtype.kind == "V" and given.itemsize == array.itemsize and given.dtype.names:
            given = given.view(array.dtype)
        elif given.dtype.kind == "c" and array.dtype.kind != "c":
            raise TypeError("they are complex")
        with np.errstate(invalid="ignore"):
            array[...] = given
        if array.dtype.kind in "iub" and not (array == given).all():
            raise ValueError("some are fractions, or out of its range")
    except (TypeError, ValueError, OverflowError) as problem:
        raise ArgumentError(
            f"The variable `{name}` is {array.dtype} of shape {array.shape}, and cannot take "
            f"these values: {problem}."
        ) from None
