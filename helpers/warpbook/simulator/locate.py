"""Finds the region behind each thread's address, and reports the addresses that have none."""

import numpy as np

from warpbook.findings import Kind
from warpbook.simulator.access import Access, AccessMode
from warpbook.simulator.group import Group
from warpbook.simulator.memory import (
    RANK_SHIFT,
    REGION_SHIFT,
    SHARED_REGION,
    SHARED_SHIFT,
    SHARED_WINDOW,
    Region,
)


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
    if region.unset and mode.kind != "load":
        region.unset.clear(index, mode.size, mode.count)
    return Access(mode, group, chosen, region, index, remote=rank is not None)


def _locate_part(
    group: Group, address: np.ndarray, chosen: np.ndarray, mode: AccessMode
) -> Access | None:
    machine, address, threads = group.machine, address[chosen], group.threads[chosen]
    region, start, rank = _region_at(group, int(address[0]))
    if region is None:
        machine.fault(
            Kind.OUT_OF_BOUNDS,
            f"{machine.describe(threads)} {mode.verb} address {int(address[0]) % 2**64:#x}, "
            "which belongs to no array. The pointer is null, unset or moved by a huge index.",
        )
        return None
    byte = address - start
    outside = (byte < 0) | (byte > region.size - mode.width)
    crooked = (address % mode.width != 0) & ~outside
    if outside.any():
        # An unsigned index that went below zero reads best as the negative number it was meant as.
        first = int(byte[outside][:1].astype(np.int32)[0])
        machine.fault(
            Kind.OUT_OF_BOUNDS,
            f"{machine.describe(threads[outside])} {mode.verb} "
            f"{_overrun(region, first, mode.width)}",
            machine.location(region, first, threads[outside][:1]),
        )
    if crooked.any():
        first = int(byte[crooked][0])
        machine.fault(
            Kind.MISALIGNED,
            f"{machine.describe(threads[crooked])} {mode.verb} {mode.width} bytes at "
            f"{region.describe(first)}, whose address is {(start + first) % mode.width} bytes "
            f"past a multiple of {mode.width}. An access must be aligned to its own size: take "
            "single elements up to the first aligned one.",
            machine.location(region, first, threads[crooked][:1]),
        )
    fine = ~(outside | crooked)
    if not fine.any():
        return None
    return _access(mode, group, chosen[fine], region, byte[fine] + region.lead, rank)


def _overrun(region: Region, byte: int, width: int) -> str:
    place = region.describe(byte)
    if width > region.element_size:
        place = f"{width} bytes at {place}"
    if region.space == "local":
        return f"{place}, which end at byte {region.size}. Check the index against the length."
    if region.is_dynamic:
        return (
            f"{place}, but the launch gives only {region.size:,} bytes of dynamic shared memory. "
            "Check the index, and that shared_mem counts bytes, not elements."
        )
    length = region.size // region.element_size
    return (
        f"{place}, but {region.name} has {length:,} element{'s' * (length != 1)}. "
        "Check the index, and guard the access with an `if`."
    )
