"""Finds the first instruction that makes a NaN out of numbers."""

import numpy as np

from warpbook.simulator.group import Group
from warpbook.simulator.observers.base import Observer

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}


class NanOrigin(Observer):
    def __init__(self) -> None:
        self.line = 0
        self.formula = ""

    def arithmetic(self, group: Group, inputs: list[np.ndarray], result: np.ndarray) -> None:
        if self.formula or result.dtype.kind != "f":
            return
        fresh = np.isnan(result)
        for value in inputs:
            fresh = fresh & ~np.isnan(value)
        if fresh.any():
            opcode = group.machine.instruction.opcode
            numbers = [f"{np.broadcast_to(each, fresh.shape)[fresh][0]:g}" for each in inputs]
            self.line = group.machine.line
            if opcode in _SYMBOLS:
                self.formula = f" {_SYMBOLS[opcode]} ".join(numbers)
            else:
                self.formula = f"{opcode}({', '.join(numbers)})"
