"""How often each block of machine code runs, from how often each PTX instruction ran."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median_low

from warpbook.estimating.machine_code import CodeBlock, MachineCode, Operation
from warpbook.simulator.ptx import Instruction

Frequencies = dict[CodeBlock, float]

# The copies of these show how far the assembler unrolled a loop.
_BECOMES = {
    "ld": ("LD", "LDG", "LDS", "LDL"),
    "st": ("ST", "STG", "STS", "STL"),
    "atom": ("ATOM", "ATOMG", "ATOMS", "RED", "REDG"),
    "shfl": ("SHFL",),
    "bar": ("BAR",),
    "barrier": ("BAR",),
    "cvt": ("F2I", "I2F", "F2F", "I2FP", "F2FP", "FRND"),
    **dict.fromkeys(("ex2", "lg2", "sin", "cos", "tanh", "sqrt", "rsqrt", "rcp"), ("MUFU",)),
    "div": ("FCHK",),
}
_ARITHMETIC = {"add", "sub", "mul", "mad", "fma", "min", "max", "and", "or", "xor", "shl", "shr"}
_ARITHMETIC_BECOMES = ("F", "D", "H", "IADD", "IMAD", "VI", "LOP", "SHF", "LEA")


@dataclass(frozen=True)
class Runs:
    """What the simulator saw of one PTX instruction."""

    count: float
    trips: float
    """Of the loop that holds it, each time that the loop is entered."""
    instruction: Instruction


def frequencies(code: MachineCode, ran: Mapping[int, Runs], entries: float) -> Frequencies:
    """`ran` is by PTX line, and has every line of the functions that were reached."""
    votes = _votes(code, ran)
    found: Frequencies = {}
    for block in code.blocks:
        if block.is_slow_path:
            count = 0.0
        elif block is code.blocks[0]:
            count = entries
        elif block in votes:
            count = median_low(votes[block])
        elif inside := [median_low(v) for each, v in votes.items() if each.loops[-1:] == [block]]:
            count = max(inside)
        else:
            counts = [ran[each.ptx_line].count for each in block.operations if each.ptx_line in ran]
            is_entered = block.sources and block not in block.loops
            count = inflow(block, found) if is_entered else max(counts, default=0.0)
            count = min(count, max(counts, default=count))
        found[block] = min(count, _ceiling(block, found))
    return found


def inflow(block: CodeBlock, found: Frequencies) -> float:
    """How often the busiest way into the block is taken, without going round a loop."""

    def leaving(source: CodeBlock) -> float:
        left = [header for header in source.loops if header not in block.loops]
        return inflow(left[0], found) if left else found.get(source, 0.0)

    return max(map(leaving, block.sources), default=0.0)


def _ceiling(block: CodeBlock, found: Frequencies) -> float:
    """No block runs more often than the start of its loop or function. This catches an
    instruction that was moved out of a loop, and still speaks for the loop."""
    if block.loops:
        return found.get(block.loops[-1], float("inf"))
    while block.sources:
        block = block.sources[0]
    return found.get(block, float("inf"))


def _votes(code: MachineCode, ran: Mapping[int, Runs]) -> dict[CodeBlock, list[float]]:
    copies: dict[int, Counter[CodeBlock]] = defaultdict(Counter)
    voters: dict[CodeBlock, set[int]] = defaultdict(set)
    for block in code.blocks:
        for operation in block.operations:
            runs = ran.get(operation.ptx_line)
            if runs and _is_copy(operation, runs.instruction) and not block.is_slow_path:
                copies[operation.ptx_line][block] += 1
                if not operation.guarded:
                    voters[block].add(operation.ptx_line)
    shares = {line: _share_out(ran[line], holders) for line, holders in copies.items()}
    return {block: [shares[line][block] for line in lines] for block, lines in voters.items()}


def _is_copy(operation: Operation, instruction: Instruction) -> bool:
    """Whether it is the one machine instruction that this PTX instruction becomes."""
    if instruction.opcode in _ARITHMETIC:
        is_split = bool({"b64", "s64", "u64"} & set(instruction.types))
        is_move = bool({"MOV", "MMA"} & set(operation.modifiers))
        return not (is_split or is_move) and operation.opcode.startswith(_ARITHMETIC_BECOMES)
    return operation.opcode in _BECOMES.get(instruction.opcode, ())


def _share_out(runs: Runs, holders: Counter[CodeBlock]) -> Frequencies:
    """An unrolled loop takes all the trips that it can, and shorter copies take what is left."""
    versions: dict[CodeBlock | None, list[CodeBlock]] = defaultdict(list)
    for block in holders:
        versions[block.loops[-1] if block.loops else None].append(block)
    sized = [(sum(holders[block] for block in blocks), blocks) for blocks in versions.values()]
    sized.sort(key=lambda each: (-each[0], -len(each[1][0].loops)))
    shares: Frequencies = {}
    left = runs.trips
    for size, blocks in sized:
        rounds = left / size if blocks is sized[-1][1] else (left + 1e-6) // size
        left = max(left - rounds * size, 0.0)
        shares |= dict.fromkeys(blocks, runs.count * rounds / runs.trips)
    return shares
