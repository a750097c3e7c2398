"""Loads and stores, in every state space."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from warpbook.findings import Kind
from warpbook.simulator import dataflow
from warpbook.simulator.access import Access, AccessKind, AccessMode, Scope
from warpbook.simulator.blocks import is_strong
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.operands import S64, Reader, as_type, reader, tag_of, write
from warpbook.simulator.locate import locate
from warpbook.simulator.memory import SHARED_WINDOW
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import BITS, Address, Instruction, UnsupportedError, Variable

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine


def describe_mode(
    instruction: Instruction, machine: "Machine", kind: AccessKind, count: int
) -> AccessMode:
    modifiers = instruction.modifiers
    if "async" in modifiers or "b128" in modifiers:
        raise UnsupportedError(f"the instruction {instruction.name}")
    mode = AccessMode(kind, instruction.dtype.itemsize, count)
    if not is_strong(instruction):
        return mode
    mode = replace(
        mode,
        strong=True,
        volatile="volatile" in modifiers,
        scope=Scope.of(instruction),
        acquires=instruction.choice("acquire", "acq_rel") is not None,
        releases=instruction.choice("release", "acq_rel") is not None,
    )
    graph = machine.frame.graph
    if not graph.is_read(instruction):
        return mode
    steers = dataflow.only_steers(graph, instruction)
    may_steer_a_caller = steers and machine.frame.caller is not None
    return replace(
        mode,
        is_read=True,
        is_looked_at=dataflow.is_looked_at(graph, instruction),
        is_waited_for=may_steer_a_caller or dataflow.is_waited_for(graph, instruction),
        only_steers=steers and mode.volatile,
    )


def address_reader(instruction: Instruction, machine: "Machine") -> Reader:
    """Reads the instruction's address, in its generic form."""
    address = instruction.inputs[0]
    assert isinstance(address, Address)
    read_base, offset = reader(address.base, S64, machine), address.offset
    is_shared = any(modifier.startswith("shared") for modifier in instruction.modifiers)
    if isinstance(address.base, Variable) and address.base.space == "shared":
        is_shared = True

    def read(group: Group) -> np.ndarray:
        if group.machine.tagged and instruction.own:
            group.machine.tagger.consume(group, tag_of(group, address), "is used in an address")
        value = read_base(group) + offset if offset else read_base(group)
        return (value & 0xFFFFFFFF) + SHARED_WINDOW if is_shared else value

    return read


def notify(access: Access) -> None:
    machine = access.group.machine
    if access.mode.kind != AccessKind.LOAD:
        if access.region.space == "const" or not access.region.data.flags.writeable:
            message = f"{machine.describe(access.threads)} writes to {access.region.name}"
            raise machine.stop(Kind.OUT_OF_BOUNDS, f"{message}, which is read-only.")
        access.region.prepare_to_write()
    if access.mode.is_read:
        machine.polls += 1
    if access.region.space in ("global", "shared"):
        for observer in machine.observers:
            observer.access(access)
    else:
        for observer in machine.observers:
            observer.private_access(access)
    machine.tagger.carry(access)


def gather_results(
    group: Group, parts: list[tuple[Access, np.ndarray, np.ndarray | None]], size: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """One value and tag for the group, from those of its accesses. Faulty threads get 0."""
    if len(parts) == 1 and parts[0][0].chosen is None:
        return parts[0][1:]
    value = np.zeros(group.threads.size, BITS[size])
    tag = np.zeros(group.threads.size, group.machine.no_tag.dtype)
    for access, part_value, part_tag in parts:
        value[access.chosen] = part_value
        tag[access.chosen] = 0 if part_tag is None else part_tag
    return value, tag if tag.any() else None


def load_words(
    group: Group, address: np.ndarray, mode: AccessMode
) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """The value and tag of each word of a vector load."""
    size, words = mode.size, []
    accesses = locate(group, address, mode)
    for access in accesses:
        access.tags = [None] * mode.count
        notify(access)
    for word in range(mode.count):
        parts = []
        for access in accesses:
            index = access.region.word_index(access.index, size)
            parts.append((access, access.region.words(size)[word:].take(index), access.tags[word]))
        words.append(gather_results(group, parts, size))
    return words


def store_words(
    group: Group,
    address: np.ndarray,
    mode: AccessMode,
    words: list[tuple[np.ndarray, np.ndarray | None]],
) -> None:
    for access in locate(group, address, mode):
        access.values = [access.pick(value) for value, _ in words]
        access.tags = [
            None if tag is None or tag is group.machine.no_tag else access.pick(tag)
            for _, tag in words
        ]
        notify(access)
        index = access.region.word_index(access.indexes, mode.size)
        for word, value in enumerate(access.values):
            access.region.words(mode.size)[word:][index] = value


def bind_load(instruction: Instruction, machine: "Machine") -> Action:
    mode = describe_mode(instruction, machine, AccessKind.LOAD, len(instruction.outputs))
    read_address, dtype = address_reader(instruction, machine), instruction.dtype

    def run(group: Group) -> None:
        words = load_words(group, read_address(group), mode)
        for output, (value, tag) in zip(instruction.outputs, words, strict=True):
            write(group, output, value.view(dtype), tag)

    return run


def bind_store(instruction: Instruction, machine: "Machine") -> Action:
    sources = list(instruction.inputs[1:])
    if "L2::cache_hint" in instruction.modifiers:
        sources.pop()
    mode = describe_mode(instruction, machine, AccessKind.STORE, len(sources))
    read_address, bits = address_reader(instruction, machine), BITS[mode.size]
    readers = [(reader(each, instruction.dtype, machine), each) for each in sources]

    def run(group: Group) -> None:
        words = [(as_type(read(group), bits), tag_of(group, each)) for read, each in readers]
        store_words(group, read_address(group), mode, list(words))

    return run
