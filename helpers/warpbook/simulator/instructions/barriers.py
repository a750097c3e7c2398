"""What barriers and fences do, once everybody has come."""

from typing import TYPE_CHECKING

import numpy as np

from warpbook.simulator.access import Fence, Scope
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.operands import BOOL, U32, reader, tag_of, write
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import Constant, Instruction, UnsupportedError

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine


def _all_threads(groups: list[Group]) -> np.ndarray:
    return groups[0].threads if len(groups) == 1 else np.concatenate([g.threads for g in groups])


def pass_block_barrier(groups: list[Group]) -> None:
    machine = groups[0].machine
    instruction = machine.instruction
    reduces = "red" in instruction.modifiers
    if "arrive" in instruction.modifiers or len(instruction.inputs) > 1 + reduces:
        raise UnsupportedError("a barrier for part of a block")
    if reduces:
        _reduce_predicates(groups)
    threads = _all_threads(groups)
    for observer in machine.observers:
        observer.block_barrier(machine, threads)


def _reduce_predicates(groups: list[Group]) -> None:
    """__syncthreads_count, __syncthreads_and and __syncthreads_or."""
    machine = groups[0].machine
    present, true = np.zeros((2, machine.blocks), U32)
    tags = np.zeros(machine.blocks, machine.no_tag.dtype)
    endings = [group.block.ending or Instruction("") for group in groups]
    for group, ending in zip(groups, endings, strict=True):
        predicate = ending.inputs[-1] if ending.outputs else Constant(0)
        np.add.at(present, group.blocks, U32.type(1))
        np.add.at(true, group.blocks, group.each(reader(predicate, BOOL, machine)(group)))
        np.bitwise_or.at(tags, group.blocks, group.each(tag_of(group, predicate)))
    results = {"popc": true, "and": true == present, "or": true > 0}
    for group, ending in zip(groups, endings, strict=True):
        for output in ending.outputs:
            result = results[ending.choice(*results) or "popc"]
            write(group, output, result[group.blocks], tags[group.blocks] if tags.any() else None)


def pass_cluster_barrier(groups: list[Group]) -> None:
    machine, threads = groups[0].machine, _all_threads(groups)
    modifiers = machine.instruction.modifiers
    for observer in machine.observers:
        if "wait" in modifiers:
            observer.cluster_wait(machine, threads)
        else:
            observer.cluster_arrive(machine, threads, releases="relaxed" not in modifiers)


def bind_fence(instruction: Instruction, machine: "Machine") -> Action:
    if instruction.choice("proxy", "mbarrier_init"):
        return lambda group: None  # they order only what is not modelled
    modifiers = instruction.modifiers
    fence = Fence(
        Scope.of(instruction),
        acquires="release" not in modifiers,
        releases="acquire" not in modifiers,
    )

    def run(group: Group) -> None:
        for observer in group.machine.observers:
            observer.fence(group, fence)

    return run
