"""A kernel's machine code (SASS) as basic blocks, each instruction tied to its line of the PTX.

The simulator runs PTX, but the assembler unrolls, merges and expands it. So costs are counted on
the machine code, and the simulator only says how often each part runs.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from warpbook.compiler.assembly import disassemble
from warpbook.compiler.build import Build

_ITEM = re.compile(
    r"^(?P<label>\S+):$|, line (?P<line>\d+)$"
    r"|/\*[0-9a-f]+\*/\s+(?P<text>[^;\n]*?)\s*;.*\n\s*/\* 0x(?P<control>\w+)",
    re.M,
)
_TARGETS = re.compile(r'(?:(?:BRA|CALL)\b.*`\(|BRANCH_TARGETS )([^\s)"]+)')
_ENDINGS = ("BRA", "BRX", "EXIT", "RET", "BPT")
_HELPER = "$__internal_"
_LONG_DIVISION = re.compile(r"_(div|rem)_[su]\d+$")
_SLOW_PATH_INSTRUCTIONS = 10
_NO_SCOREBOARD = 7


@dataclass(frozen=True)
class Operation:
    """One machine instruction, with the schedule that the assembler wrote into it."""

    opcode: str
    modifiers: tuple[str, ...]
    ptx_line: int
    guarded: bool
    targets: tuple[str, ...]
    stall: int
    """Cycles until the warp may issue its next instruction."""
    sets: int | None
    """The scoreboard that stays set until the result is there."""
    waits_for: tuple[int, ...]

    @property
    def width(self) -> int:
        """Bytes for each thread, if it is a load or a store."""
        return 16 if "128" in self.modifiers else 8 if "64" in self.modifiers else 4


@dataclass(eq=False)
class CodeBlock:
    label: str = ""
    operations: list[Operation] = field(default_factory=list)
    successors: list["CodeBlock"] = field(default_factory=list)
    sources: list["CodeBlock"] = field(default_factory=list)
    """The blocks that lead here, but for those that close a loop."""
    loops: list["CodeBlock"] = field(default_factory=list)
    """The first block of each loop that holds this one, outermost first."""
    is_slow_path: bool = False
    """It handles the rare inputs of a division or a root, and is taken never to run."""


@dataclass(frozen=True, eq=False)
class MachineCode:
    blocks: list[CodeBlock]
    """In the order of their addresses."""

    @cached_property
    def by_ptx_line(self) -> dict[int, list[Operation]]:
        found: dict[int, list[Operation]] = {}
        for block in self.blocks:
            for operation in block.operations:
                found.setdefault(operation.ptx_line, []).append(operation)
        return found


def machine_code(build: Build, symbol: str) -> MachineCode:
    listing = disassemble(build, "--print-instruction-encoding", "--print-line-info-ptx")
    return _read(listing, symbol)


@lru_cache(maxsize=64)
def _read(listing: str, symbol: str) -> MachineCode:
    text = listing.split(f"\n.text.{symbol}:")[1].split("\n//---")[0]
    blocks = _cut(text)
    labelled = {block.label: block for block in blocks}
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        _link(block, following, labelled)
    for block in blocks:
        _expand_helpers(block, blocks, labelled)
    calls = (each for block in blocks for each in block.operations if each.opcode == "CALL")
    called = (name for call in calls for name in call.targets if name in labelled)
    roots = [blocks[0], *(labelled[name] for name in called)]
    reached = _find_loops([root for root in roots if not root.label.startswith(_HELPER)])
    return MachineCode([block for block in blocks if block in reached])


def _cut(text: str) -> list[CodeBlock]:
    targets = set(_targets(text))
    blocks, ptx_line = [CodeBlock()], 0
    for item in _ITEM.finditer(text):
        if item["label"] in targets:
            blocks.append(CodeBlock(item["label"]))
        elif item["line"]:
            ptx_line = int(item["line"])
        elif item["text"]:
            operation = _operation(item["text"], int(item["control"], 16), ptx_line)
            blocks[-1].operations.append(operation)
            if operation.opcode in _ENDINGS:
                blocks.append(CodeBlock())
    return blocks


def _operation(text: str, upper_word: int, ptx_line: int) -> Operation:
    words, control = text.split(), upper_word >> 41
    guarded = words[0].startswith("@")
    opcode, *modifiers = words[guarded].split(".")
    scoreboard = control >> 5 & 7
    return Operation(
        opcode,
        tuple(modifiers),
        ptx_line,
        guarded=guarded or (opcode == "BRA" and "," in text),
        targets=_targets(text),
        stall=max(control & 15, 1),
        sets=None if scoreboard == _NO_SCOREBOARD else scoreboard,
        waits_for=tuple(bit for bit in range(6) if control >> 11 + bit & 1),
    )


def _targets(text: str) -> tuple[str, ...]:
    return tuple(name for names in _TARGETS.findall(text) for name in names.split(","))


def _link(block: CodeBlock, following: CodeBlock | None, labelled: dict[str, CodeBlock]) -> None:
    last = block.operations[-1] if block.operations else None
    stops = last and last.opcode in _ENDINGS and not last.guarded
    if following and not stops:
        block.successors.append(following)
    # BRA.DIV leads to a spare copy of a shuffle, for a warp that comes to it in pieces.
    if last and last.opcode in ("BRA", "BRX") and "DIV" not in last.modifiers:
        block.successors += (labelled[name] for name in last.targets)


def _expand_helpers(
    block: CodeBlock, blocks: list[CodeBlock], labelled: dict[str, CodeBlock]
) -> None:
    """The assembler's own subroutines have no PTX, so their callers account for them."""
    operations = []
    for operation in block.operations:
        operations.append(operation)
        name = "".join(operation.targets)
        if not name.startswith(_HELPER):
            continue
        if _LONG_DIVISION.search(name):
            body = _until_return(blocks[blocks.index(labelled[name]) :])
            operations += (replace(each, ptx_line=operation.ptx_line) for each in body)
        else:
            block.is_slow_path = len(block.operations) <= _SLOW_PATH_INSTRUCTIONS
    block.operations = operations


def _until_return(blocks: list[CodeBlock]) -> Iterator[Operation]:
    for block in blocks:
        for operation in block.operations:
            yield operation
            if operation.opcode == "RET":
                return


def _find_loops(roots: list[CodeBlock]) -> set[CodeBlock]:
    """Fills in `sources` and `loops`, and returns the blocks that can be reached."""
    reached: set[CodeBlock] = set()
    tails: dict[CodeBlock, list[CodeBlock]] = {}
    for root in dict.fromkeys(roots):
        reached.add(root)
        path = {root: iter(root.successors)}
        while path:
            block = next(reversed(path))
            successor = next(path[block], None)
            if successor is None:
                del path[block]
            elif successor in path:
                tails.setdefault(successor, []).append(block)
            else:
                successor.sources.append(block)
                if successor not in reached:
                    reached.add(successor)
                    path[successor] = iter(successor.successors)
    bodies = {}
    for header, ends in tails.items():
        inside, pending = {header}, ends.copy()
        while pending:
            block = pending.pop()
            if block not in inside:
                inside.add(block)
                pending += [*block.sources, *tails.get(block, ())]
        bodies[header] = inside
    for header in sorted(bodies, key=lambda each: -len(bodies[each])):
        for block in bodies[header]:
            block.loops.append(header)
    return reached
