"""Where each load finds its data, and what reaches DRAM."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warpbook.estimating.card import Rates
from warpbook.estimating.work import DISTANCES, ArrayUse, Reuse, Site, Work
from warpbook.simulator.access import AccessKind

_L1_AND_SHARED_BYTES = 256 << 10
_SECTOR_BYTES = 32


@dataclass(frozen=True)
class Misses:
    """Of a site: the share of its sectors that miss the L1, and the chances that one of its
    requests has to wait for the L2 or beyond, and for DRAM."""

    l1_sectors: float
    waits_for_l2: float
    waits_for_dram: float


class DramTraffic(NamedTuple):
    read: float = 0.0
    written: float = 0.0
    read_visits: float = 0.0
    write_visits: float = 0.0


class Caches:
    def __init__(self, work: Work, rates: Rates) -> None:
        self._rates = rates
        self._multiprocessors = min(work.blocks, rates.multiprocessors)
        each = min(math.ceil(work.blocks / rates.multiprocessors), work.occupancy.blocks)
        resident = min(work.blocks, each * rates.multiprocessors)
        self._resident, self._waves = resident, work.blocks / resident
        room = max(_L1_AND_SHARED_BYTES - each * work.shared_bytes, _L1_AND_SHARED_BYTES // 9)
        self._l1_bytes = rates.l1_bytes * room / _L1_AND_SHARED_BYTES
        arrays = {site.array for site in work.sites if site.array}
        everything = sum(array.span for array in arrays)
        self._l1_lost = 1 - _kept(np.minimum(DISTANCES * each, everything), room)
        distances = np.minimum(DISTANCES * resident, everything)
        self._l2_lost = 1 - _kept(distances, rates.l2_reread_bytes)
        # Arrays that are read many times over compete for the caches. Streams pass through.
        self._l1_tables = sum(
            each.span for each in arrays if each.read.touched > each.span * self._multiprocessors
        )
        self._l2_tables = sum(
            each.span
            for each in arrays
            if max(each.read.unshared, each.written.unshared) > 1.5 * each.span
        )
        stacks = work.resources.local_bytes * work.block_threads
        self.local_l1_misses = max(1 - room / max(stacks * each, 1), 0.0)
        self.local_l2_misses = max(1 - rates.l2_reread_bytes / max(stacks * resident, 1), 0.0)

    def misses(self, site: Site) -> Misses:
        array = site.array
        assert array
        new_to_l1, new_to_l2 = self._new_to_l1(array, self._multiprocessors), self._new_to_l2(array)
        # Blocks that start together all wait for what the first of them fetches.
        unshared = max(array.read.unshared / max(array.read.touched, 1), 1 / self._waves)
        lines = site.lines / site.requests
        together = self._new_to_l1(array, self._resident)
        any_l1, any_l2 = (1 - (1 - chance) ** lines for chance in (together, new_to_l2))
        l1_sectors = _share(site.sector_reuse, self._l1_lost, new_to_l1)
        l2 = _share(site.request_sector_reuse, self._l1_lost, any_l1)
        dram = unshared * _share(site.request_pair_reuse, self._l2_lost, any_l2)
        if site.skips_l1:
            l1_sectors = l2 = 1.0
        return Misses(l1_sectors, l2, min(dram, l2))

    def dram(self, site: Site, sites: list[Site]) -> DramTraffic:
        array = site.array
        assert array
        read = written = fills = 0.0
        if site.kind != AccessKind.STORE:
            new = self._new_to_l2(array) * array.read.unshared / max(array.read.touched, 1)
            read = 2 * _SECTOR_BYTES * _count(site.pair_reuse, self._l2_lost, new)
        if site.kind != AccessKind.LOAD:
            written = self._written(site)
        if site.kind == AccessKind.STORE and not array.read.touched:
            # A sector that leaves the L2 part written has to be read first.
            stores = [each for each in sites if each.array is array]
            filled = sum(each.bytes for each in stores) / max(sum(map(self._written, stores)), 1)
            fills = written * min(max(2 - 2 * filled, 0.0), 1.0)
        return DramTraffic(
            read + fills,
            written,
            read / array.read.bytes_a_visit + fills / array.written.bytes_a_visit,
            written / array.written.bytes_a_visit,
        )

    def _written(self, site: Site) -> float:
        assert site.array
        footprint = site.array.written
        new = _missed(footprint.unshared, footprint.span, self._l2_holds(site.array))
        new *= footprint.unshared / max(footprint.touched, 1)
        return _SECTOR_BYTES * _count(site.sector_reuse, self._l2_lost, new)

    def _new_to_l1(self, array: ArrayUse, ways: int) -> float:
        """Of what is new to a block, the share that no earlier block on its way has left there."""
        holds = min(self._l1_bytes / max(self._l1_tables, array.span), 1.0)
        return _missed(array.read.touched / ways, array.read.span, holds)

    def _new_to_l2(self, array: ArrayUse) -> float:
        left_over = float(_kept(np.array(array.bytes_since_use), self._rates.l2_reread_bytes))
        return _missed(array.read.unshared, array.read.span, self._l2_holds(array), 1 - left_over)

    def _l2_holds(self, array: ArrayUse) -> float:
        return min(self._rates.l2_bytes / max(self._l2_tables, array.span), 1.0)


def _kept(distance: np.ndarray, capacity: float) -> np.ndarray:
    """The chance that a line is still there after so many other bytes."""
    return np.asarray(np.clip(2.0 - 1.5 * distance / capacity, 0.0, 1.0))


def _missed(touched: float, span: float, holds: float, cold: float = 1.0) -> float:
    """The share that misses: the first `span` bytes if cold, then what the cache cannot hold."""
    if not touched:
        return 0.0
    return (cold * min(touched, span) + max(touched - span, 0.0) * (1 - holds)) / touched


def _count(reuse: Reuse, lost: np.ndarray, new: float) -> float:
    """Misses. What a block has lost, or never had, another block may have brought in."""
    return (float(reuse.again @ lost) + reuse.first) * new


def _share(reuse: Reuse, lost: np.ndarray, new: float) -> float:
    return _count(reuse, lost, new) / float(reuse.again.sum() + reuse.first)
