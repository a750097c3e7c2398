"""Warp collectives: shuffles, votes, matches, reductions and __syncwarp.

Lanes may reach matching calls from different branches, so each takes a list of groups.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from warpbook.findings import Kind
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.operands import (
    BOOL,
    S64,
    U32,
    reader,
    require_known,
    tag_of,
    write,
)
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import Instruction, UnsupportedError

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine

FULL_MASK = 0xFFFFFFFF
_REDUCERS: dict[str, np.ufunc] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
Outcome = tuple[list[np.ndarray], np.ndarray | None]
"""The outputs of a collective, and the tag of the first."""


class Call:
    """The lanes in a collective. A team is the lanes of one warp that gave the same mask."""

    def __init__(self, groups: list[Group]) -> None:
        self.groups, self.machine = groups, groups[0].machine
        self.instructions = [group.block.ending or Instruction("") for group in groups]
        if "sync" not in self.instructions[0].modifiers:
            raise UnsupportedError(f"the instruction {self.instructions[0].name}")
        self.threads = self._joined([group.threads for group in groups])
        self.masks = self.operand(-1, U32)

    def operand(self, position: int, dtype: np.dtype) -> np.ndarray:
        pairs = zip(self.groups, self.instructions, strict=True)
        return self._joined([reader(i.inputs[position], dtype, self.machine)(g) for g, i in pairs])

    def tag(self) -> np.ndarray | None:
        """The tag of the value that each lane brings."""
        pairs = zip(self.groups, self.instructions, strict=True)
        tag = self._joined([tag_of(group, each.inputs[0]) for group, each in pairs])
        return self.each(tag) if tag.any() else None

    def each(self, value: np.ndarray) -> np.ndarray:
        return value if value.size == self.threads.size else value.repeat(self.threads.size)

    def _joined(self, values: list[np.ndarray]) -> np.ndarray:
        if len(values) == 1:
            return values[0]
        return np.concatenate([g.each(value) for g, value in zip(self.groups, values, strict=True)])

    def split(self, value: np.ndarray) -> list[np.ndarray]:
        if len(self.groups) == 1:
            return [value]
        return np.split(self.each(value), np.cumsum([g.threads.size for g in self.groups[:-1]]))

    @cached_property
    def bits(self) -> Any:
        return U32.type(1) << (self.threads & 31).astype(U32)

    @cached_property
    def teams(self) -> Any:
        if self.masks.size == 1:
            return self.threads >> 5
        return np.unique(self.threads >> 5 << 32 | self.masks, return_inverse=True)[1]

    def over_team(self, ufunc: np.ufunc, value: np.ndarray, teams: Any = None) -> np.ndarray:
        """Reduce `value` over each team, and give every lane its team's result."""
        teams, value = self.teams if teams is None else teams, self.each(value)
        result = np.zeros(teams.max() + 1, value.dtype)
        if ufunc not in (np.add, np.bitwise_xor):  # the others do not mind meeting a value twice
            result[teams] = value
        ufunc.at(result, teams, value)
        return result[teams]  # type: ignore[no-any-return]

    def ballot(self, predicate: np.ndarray | bool, teams: Any = None) -> np.ndarray:
        return self.over_team(np.add, self.bits * predicate, teams)


def _lane_masks(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags, bitorder="little").view(U32)


def check_own_lane(group: Group) -> None:
    call = Call([group])
    if call.masks.size > 1 or call.masks[0] != FULL_MASK:
        outside = call.masks & call.bits == 0
        if outside.any():
            raise group.machine.stop(
                Kind.WARP_MASK,
                f"{group.machine.describe(group.threads[outside])} makes this call, but the mask "
                f"{call.each(call.masks)[outside][0]:#010x} leaves its lane out. The mask needs a "
                "bit for every lane that calls: 0xffffffff for the whole warp.",
            )


def complete(groups: list[Group]) -> list[np.ndarray]:
    """For each group, which threads have all the living lanes of their mask with them."""
    call = Call(groups)
    if call.masks.size == 1 and call.threads.size == call.machine.running.size:
        return [np.ones(1, BOOL)]
    living = _lane_masks(call.machine.alive)[call.threads >> 5]
    return call.split(call.masks & living == call.ballot(True))


def named_by(group: Group, slots: int) -> np.ndarray:
    """For every slot, whether one of the group's masks names it."""
    call, masks = Call([group]), np.zeros(slots // 32, U32)
    np.bitwise_or.at(masks, group.warps, call.each(call.masks))
    return np.unpackbits(masks.view(np.uint8), bitorder="little").view(BOOL)


def execute(groups: list[Group]) -> None:
    call = Call(groups)
    instruction = call.instructions[0]
    collectives = {"shfl": _shuffle, "vote": _vote, "match": _match, "redux": _reduce}
    for observer in call.machine.observers:
        observer.warp_collective(call, is_barrier=instruction.opcode not in collectives)
    if instruction.opcode not in collectives:
        return
    results, tag = collectives[instruction.opcode](call, instruction)
    tags = [None] * len(groups) if tag is None else call.split(tag)
    for position, result in enumerate(results):
        for group, each, value, own in zip(
            groups, call.instructions, call.split(result), tags, strict=True
        ):
            if position < len(each.outputs):
                write(group, each.outputs[position], value, own if position == 0 else None)


def _shuffle(call: Call, instruction: Instruction) -> Outcome:
    machine, threads = call.machine, call.threads
    lanes = (threads & 31).astype(U32).view(np.int32)
    distance, control = (call.operand(position, np.dtype(np.int32)) for position in (1, 2))
    distance, segment = distance & 31, control >> 8 & 31
    edge = lanes & segment | control & 31 & ~segment
    match instruction.choice("up", "down", "bfly", "idx"):
        case "up":
            source = lanes - distance
        case "down":
            source = lanes + distance
        case "bfly":
            source = lanes ^ distance
        case _:
            source = lanes & segment | distance & ~segment
    in_range = source >= edge if "up" in instruction.modifiers else source <= edge
    source = np.where(in_range, source, lanes)
    sender = threads + (source - lanes)
    value, tag = call.each(call.operand(0, U32)), machine.tagger.send(call, call.tag())
    if threads.size == machine.slots and call.masks.size == 1 and call.masks[0] == FULL_MASK:
        return [value[sender], in_range], None if tag is None else tag[sender]
    place = np.full(machine.slots, -1, S64)
    place[threads] = np.arange(threads.size)
    sender = place[sender]
    absent = (sender < 0) | (call.masks >> source.view(U32) & 1 == 0)
    tag = None if tag is None else tag[sender]
    if absent.any():
        unset = machine.tagger.unset("a shuffle from a lane that takes no part in it")
        tags = (machine.no_tag if each is None else each for each in (unset, tag))
        tag = np.where(absent, *tags)
    return [np.where(absent, U32.type(FULL_MASK), value[sender]), in_range], tag


def _team_tag(call: Call) -> np.ndarray | None:
    tag = call.tag()
    return None if tag is None else call.over_team(np.bitwise_or, tag)


def _vote(call: Call, instruction: Instruction) -> Outcome:
    ayes, everyone = call.ballot(call.operand(0, BOOL)), call.ballot(True)
    results = {
        "ballot": ayes,
        "all": ayes == everyone,
        "any": ayes != 0,
        "uni": (ayes == everyone) | (ayes == 0),
    }
    return [results[instruction.choice(*results) or "ballot"]], _team_tag(call)


def _match(call: Call, instruction: Instruction) -> Outcome:
    _, values = np.unique(call.each(call.operand(0, instruction.dtype)), return_inverse=True)
    _, alike = np.unique(call.teams << 32 | values, return_inverse=True)
    peers = call.ballot(True, alike)
    if "any" in instruction.modifiers:
        return [peers], _team_tag(call)
    unanimous = peers == call.ballot(True)
    return [peers * unanimous, unanimous], _team_tag(call)


def _reduce(call: Call, instruction: Instruction) -> Outcome:
    require_known(instruction, "sync", *_REDUCERS)
    ufunc = _REDUCERS[instruction.choice(*_REDUCERS) or "add"]
    return [call.over_team(ufunc, call.operand(0, instruction.dtype))], _team_tag(call)


def bind_active_mask(instruction: Instruction, machine: "Machine") -> Action:
    def run(group: Group) -> None:
        active = np.zeros(group.machine.slots, BOOL)
        active[group.threads] = True
        together = group.machine.schedule.lanes_together(group.threads & 31)
        for observer in group.machine.observers:
            observer.active_mask(group)
        write(group, instruction.outputs[0], _lane_masks(active)[group.warps] & together, None)

    return run
