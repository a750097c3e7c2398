"""Finds the region behind each thread's address, and reports the addresses that have none."""

from dataclasses import replace

import numpy as np

from warpbook.findings import Kind
from warpbook.simulator.access import Access, AccessKind, AccessMode
from warpbook.simulator.bad_address import BadAddress, address_terms
from warpbook.simulator.group import Group
from warpbook.simulator.guards import guards_of
from warpbook.simulator.machine import StopError
from warpbook.simulator.memory import (
    RANK_SHIFT,
    REGION_SHIFT,
    SHARED_REGION,
    SHARED_SHIFT,
    SHARED_WINDOW,
    Region,
)
from warpbook.simulator.replay import comes_from_memory

_MOST_DROPS = 200
_NEAR_NULL = 1 << 24


def locate(group: Group, address: np.ndarray, mode: AccessMode) -> list[Access]:
    """The accesses that generic addresses make. Faulty threads are reported and left out."""
    if address.size == 1:
        low = high = any_bits = int(address[0])
    else:
        low, high = int(address.min()), int(address.max())
        any_bits = int(np.bitwise_or.reduce(address))
    region, start, rank = _region_at(group, low)
    is_aligned = any_bits % mode.width == 0
    if region and is_aligned and start <= low <= high <= start + region.size - mode.width:
        return [_access(mode, group, None, region, address - (start - region.lead), rank)]
    address = group.each(address)
    is_shared = address >> REGION_SHIFT == SHARED_REGION
    keys = np.where(is_shared, address >> SHARED_SHIFT, address >> REGION_SHIFT)
    order = np.argsort(keys, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    accesses = (_locate_part(group, address, chosen, mode) for chosen in parts)
    return [access for access in accesses if access]


def _region_at(group: Group, address: int) -> tuple[Region | None, int, int | None]:
    """The region, where it starts as this address sees it, and the block's rank if it has one."""
    machine = group.machine
    number, rank = address >> REGION_SHIFT, 0
    if number == SHARED_REGION:
        rank, within = divmod(address & 0xFFFFFFFF, 1 << RANK_SHIFT)
        number = -(within >> SHARED_SHIFT)
    region = machine.storage.region(number) if rank <= machine.geometry.cluster_blocks else None
    if region is None or region.space != "shared":
        return region, region.start if region else 0, None
    return region, SHARED_WINDOW + (rank << RANK_SHIFT) + region.start, rank - 1 if rank else None


def array_near(group: Group, address: int) -> tuple[Region | None, int]:
    """The region that a generic address belongs to, if any, and where it starts."""
    return _region_at(group, address)[:2]


def _access(
    mode: AccessMode,
    group: Group,
    chosen: np.ndarray | None,
    region: Region,
    offset: np.ndarray,
    rank: int | None,
) -> Access:
    if region.stride:
        owners = group.threads if region.space != "shared" else group.blocks
        owners = owners if chosen is None else owners[chosen]
        if rank is not None:
            owners = owners - owners % group.machine.geometry.cluster_blocks + rank
        offset = offset + owners * region.stride
    index = offset >> (mode.size.bit_length() - 1)
    if region.unset and mode.kind != AccessKind.LOAD:
        region.unset.clear(index, mode.size, mode.count)
    return Access(mode, group, chosen, region, index, remote=rank is not None)


def _locate_part(
    group: Group, address: np.ndarray, chosen: np.ndarray, mode: AccessMode
) -> Access | None:
    address = address[chosen]
    region, start, rank = _region_at(group, int(address[0]))
    if region is None:
        _drop_lost(group, chosen, mode, address)
        return None
    byte = address - start
    outside = (byte < 0) | (byte > region.size - mode.width)
    crooked = (address % mode.width != 0) & ~outside
    for kind, faulty in ((Kind.OUT_OF_BOUNDS, outside), (Kind.MISALIGNED, crooked)):
        if faulty.any():
            _drop(kind, group, chosen[faulty], mode, region, byte[faulty])
    fine = ~(outside | crooked)
    if not fine.any():
        return None
    return _access(mode, group, chosen[fine], region, byte[fine] + region.lead, rank)


def _drop(
    kind: Kind, group: Group, chosen: np.ndarray, mode: AccessMode, region: Region, byte: np.ndarray
) -> None:
    machine, threads = group.machine, group.threads[chosen]
    position, first = int(chosen[0]), int(byte[0])
    terms = address_terms(group, position, region.start + first)
    bad = BadAddress(group, position, mode, region, first, terms)
    wrap = first - bad.meant_byte
    meant = np.where(byte > wrap // 2, byte - wrap, byte)
    for observer in machine.observers:  # they get it byte by byte, from the array's start
        observer.dropped(
            Access(replace(mode, size=1, count=mode.width), group, chosen, region, meant)
        )
    if not _is_news(group, kind):
        return
    if kind == Kind.MISALIGNED and bad.lacks_alignment:
        if region.array in machine.storage.explained:
            return
        machine.storage.explained.add(region.array)
    words = bad.out_of_bounds() if kind == Kind.OUT_OF_BOUNDS else bad.misaligned()
    location = machine.location(region, bad.meant_byte, threads[:1])
    machine.fault(kind, f"{machine.describe(threads)} {mode.verb} {words}", location)


def _drop_lost(group: Group, chosen: np.ndarray, mode: AccessMode, address: np.ndarray) -> None:
    """The address is near no array. The pointer that it was made from may still tell which."""
    machine, first = group.machine, int(address[0])
    for term in address_terms(group, int(chosen[0]), first):
        region, start, _ = _region_at(group, term.value)
        if region and start <= term.value <= start + region.size:
            _drop(Kind.OUT_OF_BOUNDS, group, chosen, mode, region, address - start)
            return
    if _is_news(group, Kind.OUT_OF_BOUNDS):
        is_null = abs(first) < _NEAR_NULL
        advice = "The pointer is null." if is_null else "Check the pointer, and the index."
        machine.fault(
            Kind.OUT_OF_BOUNDS,
            f"{machine.describe(group.threads[chosen])} {mode.verb} address {first % 2**64:#x}, "
            f"which belongs to no array. {advice}",
        )


def _is_news(group: Group, kind: Kind) -> bool:
    """Count a dropped access. It is news unless its line has been reported, or it may only follow
    from the values that were made up for an earlier one."""
    machine = group.machine
    storage = machine.storage
    storage.drops += 1
    if storage.drops > _MOST_DROPS:
        raise StopError
    if (kind, machine.line) in storage.explained:
        return False
    storage.explained.add((kind, machine.line))
    if storage.drops == 1:
        return True
    inputs, guards = machine.instruction.inputs[:1], guards_of(group)
    is_made_up = any(comes_from_memory(address, group.frame) for address in inputs)
    return not (is_made_up or any(guard.reads_memory for guard in guards))
