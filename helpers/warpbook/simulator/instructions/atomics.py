"""Atomics. Threads that meet at one address take their turns in the schedule's order."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from warpbook.simulator.access import Access, AccessKind
from warpbook.simulator.group import Group
from warpbook.simulator.instructions import loads, rounding
from warpbook.simulator.instructions.operands import reader, tag_of, write
from warpbook.simulator.locate import locate
from warpbook.simulator.memory import Region
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import BITS, DTYPES, Instruction, UnsupportedError

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_ONE_BY_ONE: dict[str, Callable[..., int]] = {
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: new if old == expected else old,
    "inc": lambda old, limit: 0 if old >= limit else old + 1,
    "dec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
}


def bind(instruction: Instruction, machine: "Machine") -> Action:
    operation = instruction.choice(*_UFUNCS, *_ONE_BY_ONE)
    if operation is None or instruction.choice("v2", "v4", "v8"):
        raise UnsupportedError(f"the instruction {instruction.name}")
    mode = loads.describe_mode(instruction, machine, AccessKind.ATOMIC, 1)
    mode = replace(mode, operation=operation)
    read_address, dtype = loads.address_reader(instruction, machine), instruction.dtype
    sources = instruction.inputs[1 : 3 if operation == "cas" else 2]
    readers = [reader(each, dtype, machine) for each in sources]
    type_name = instruction.types[-1]

    flushes = operation == "add" and type_name == "f32"

    def apply(region: Region, index: np.ndarray, *operands: np.ndarray) -> np.ndarray:
        words = region.words(mode.size)
        if flushes and region.space == "global":
            return _in_turns(rounding.FlushingAdd(), words.view(dtype), index, operands[0])
        if operation in _ONE_BY_ONE:
            return _one_by_one(_ONE_BY_ONE[operation], words, index, operands)
        if type_name.endswith("x2"):
            half = DTYPES[type_name.removesuffix("x2")]
            low, high = rounding.unpack(operands[0], half)
            return rounding.pack(  # type: ignore[no-any-return]
                _in_turns(_UFUNCS[operation], words.view(half), 2 * index, low),
                _in_turns(_UFUNCS[operation], words.view(half), 2 * index + 1, high),
            )
        return _in_turns(_UFUNCS[operation], words.view(dtype), index, operands[0])

    def run(group: Group) -> None:
        operands, tag, parts = [read(group) for read in readers], tag_of(group, sources[-1]), []
        for access in map(_queued, locate(group, read_address(group), mode)):
            access.tags = [None if tag is group.machine.no_tag else access.pick(tag)]
            loads.notify(access)
            old = apply(
                access.region,
                access.region.word_index(access.indexes, mode.size),
                *(access.each(access.pick(operand)) for operand in operands),
            )
            parts.append((access, old.view(BITS[mode.size]), access.tags[0]))
        for output in instruction.outputs:
            write(group, output, *loads.gather_results(group, parts, mode.size))

    return run


def _queued(access: Access) -> Access:
    machine = access.group.machine
    queue = machine.schedule.queue(access.threads.size, machine.rng)
    if queue is None:
        return access
    chosen = queue if access.chosen is None else access.chosen[queue]
    return replace(access, chosen=chosen, index=access.indexes[queue])


def _one_by_one(
    function: Callable[..., int], words: np.ndarray, index: np.ndarray, operands: Any
) -> np.ndarray:
    places = index.tolist()
    current, olds = dict(zip(places, words[index].tolist(), strict=True)), []
    columns = (operand.view(words.dtype).tolist() for operand in operands)
    for place, *arguments in zip(places, *columns, strict=True):
        olds.append(current[place])
        current[place] = function(current[place], *arguments)
    words[list(current)] = np.array(list(current.values()), words.dtype)
    return np.array(olds, words.dtype)


def _in_turns(
    ufunc: np.ufunc | rounding.FlushingAdd,
    words: np.ndarray,
    index: np.ndarray,
    operand: np.ndarray,
) -> np.ndarray:
    """Loop over the addresses or over the turns, whichever are fewer."""
    order = np.argsort(index, kind="stable")
    places, starts, lengths = np.unique(index[order], return_index=True, return_counts=True)
    old = np.empty_like(operand)
    if places.size <= lengths.max():
        for place, start, length in zip(places, starts, lengths, strict=True):
            threads = order[start : start + length]
            sequence = np.concatenate((words[place : place + 1], operand[threads]))
            running = ufunc.accumulate(sequence, dtype=words.dtype)
            old[threads], words[place] = running[:-1], running[-1]
    else:
        for turn in range(lengths.max()):
            threads = order[starts[lengths > turn] + turn]
            old[threads] = words[index[threads]]
            words[index[threads]] = ufunc(old[threads], operand[threads])
    return old
