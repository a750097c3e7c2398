"""Operations of the source that PTX spells in several instructions, recognized for counting."""

from functools import lru_cache

import numpy as np

from warpbook.simulator.blocks import FlowGraph
from warpbook.simulator.ptx import Instruction, Operand

# The maths library computes some exponentials by a polynomial, inlined where it is called. The
# first step of each polynomial multiplies by a coefficient that no other code has a use for.
_LEADING_COEFFICIENTS = frozenset(
    {
        np.uint64(0x3E5ADE1569CE2BDF).view(np.float64).item(),  # exp, exp2, exp10, pow, cosh, erfc
        np.uint64(0x3E21F4076ACD15B6).view(np.float64).item(),  # expm1, sinh
        np.uint32(0x391FCB8E).view(np.float32).item(),  # powf
        np.uint32(0x3AB5B2C6).view(np.float32).item(),  # expm1f
    }
)


def exponentials_in(instruction: Instruction, inputs: list[np.ndarray]) -> int:
    """How many exponentials a thread takes by running this floating-point instruction."""
    if instruction.opcode in ("ex2", "tanh"):
        return 2 if instruction.types[-1].endswith("x2") else 1
    if instruction.opcode == "fma":
        factors = inputs[0].item(0), inputs[1].item(0)
        return 0 if _LEADING_COEFFICIENTS.isdisjoint(factors) else 1
    return 0


@lru_cache(maxsize=64)
def second_halves(graph: FlowGraph) -> frozenset[Instruction]:
    """One shuffle from each pair whose results are joined into a 64-bit value."""
    halves = set()
    shuffle_behind: dict[Operand, Instruction | None] = {}
    for instruction in (each for block in graph.blocks for each in block.instructions):
        shuffles = [found for each in instruction.inputs if (found := shuffle_behind.get(each))]
        origin = None
        if instruction.opcode == "shfl":
            origin = instruction
        elif len(shuffles) == 1 and instruction.opcode in ("mov", "cvt", "shl"):
            origin = shuffles[0]
        elif len(set(shuffles)) == 2 and instruction.name in ("mov.b64", "bfi.b64", "or.b64"):
            halves.add(shuffles[1])
        shuffle_behind |= dict.fromkeys(instruction.outputs, origin)
    return frozenset(halves)
