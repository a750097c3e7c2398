"""From the sectors that the sampled blocks touched, to how soon they are touched again."""

from dataclasses import dataclass

import numpy as np

from warpbook.estimating.choice import Choice
from warpbook.estimating.loops import LoopRun
from warpbook.estimating.requests import starts
from warpbook.estimating.work import DISTANCES, ArrayUse, Footprint, Reuse, Site
from warpbook.simulator.access import AccessKind

_FIRST = DISTANCES.size
_SECTOR_BYTES, _LINE_BYTES, _VISIT_BYTES = 32, 128, 256
_PLACE_BITS, _STREAM_BITS = 36, 12


@dataclass(frozen=True)
class Touch:
    """One run of one instruction on global memory."""

    site: Site
    warps: np.ndarray
    sectors: np.ndarray
    weights: np.ndarray
    """For each warp of the sample: the trips that this one stands for."""
    clock: np.ndarray
    """For each block of the sample: the bytes that it has touched so far, in whole lines."""
    loop: LoopRun | None
    visit: int
    """The same for the touches of one run of a basic block."""


def find_reuse(touches: list[Touch], choice: Choice, block_warps: int) -> None:
    """Fills in the sites' reuse, and their arrays' footprints."""
    if not touches:
        return
    sites = list(dict.fromkeys(touch.site for touch in touches))
    arrays = list(dict.fromkeys(site.array for site in sites if site.array))
    sectors = _Events(touches, arrays, block_warps, unit=_SECTOR_BYTES)
    pairs = _Events(touches, arrays, block_warps, unit=2 * _SECTOR_BYTES)
    for site, each, whole in zip(sites, *sectors.histograms(sites, choice), strict=True):
        site.sector_reuse, site.request_sector_reuse = each, whole
    for site, each, whole in zip(sites, *pairs.histograms(sites, choice), strict=True):
        site.pair_reuse, site.request_pair_reuse = each, whole
    for array in arrays:
        own = [site for site in sites if site.array is array]
        array.read = pairs.footprint(array, [s for s in own if s.kind != AccessKind.STORE], choice)
        array.written = sectors.footprint(
            array, [s for s in own if s.kind != AccessKind.LOAD], choice
        )


class _Events:
    """One entry for each unit of memory in each request, in the order in which they ran."""

    def __init__(
        self, touches: list[Touch], arrays: list[ArrayUse], block_warps: int, unit: int
    ) -> None:
        self._touches, self._unit = touches, unit
        step = np.repeat(np.arange(len(touches)), [touch.warps.size for touch in touches])
        warp = np.concatenate([touch.warps for touch in touches])
        place = np.concatenate([touch.sectors for touch in touches]) // (unit // _SECTOR_BYTES)
        new_request = starts(step) | starts(warp)
        kept = new_request | starts(place)
        self.step, warp, self.place = step[kept], warp[kept], place[kept]
        self.requests = np.flatnonzero(new_request[kept])
        self.block = warp // block_warps
        self.weight = np.stack([touch.weights for touch in touches])[self.step, warp]
        # Sectors are followed for the L1 and for write-backs, so loads and stores are kept apart.
        numbers = {id(array): 2 * number for number, array in enumerate(arrays)}
        self.streams = np.array(
            [
                numbers[id(each.site.array)]
                + (unit == _SECTOR_BYTES and each.site.kind != AccessKind.LOAD)
                for each in touches
            ]
        )
        self.distance = self._distances()

    def _distances(self) -> np.ndarray:
        keys = (self.block << _STREAM_BITS | self.streams[self.step]) << _PLACE_BITS | self.place
        order = np.argsort(keys, kind="stable")
        keys, previous = keys[order], np.empty_like(order)
        previous[order] = np.where(starts(keys), -1, np.roll(order, 1))
        leads = starts(keys) | starts(self.step[order])
        self._leader = np.empty_like(order)
        """Warps that ask for one place at one time all wait as long as the first."""
        self._leader[order] = order[leads][np.cumsum(leads) - 1]
        clocks = np.stack([touch.clock for touch in self._touches])
        now = clocks[self.step, self.block]
        distance = np.where(previous < 0, np.inf, now - now[previous])
        visit = np.array([touch.visit for touch in self._touches])[self.step]
        distance[(previous >= 0) & (visit == visit[previous])] = 0  # no other warp comes between
        self._extend_second_passes(distance, previous)
        # The clock counts a line each time that it is touched. A cache holds it once.
        lines = np.count_nonzero(starts(keys // (_LINE_BYTES // self._unit)))
        size = _LINE_BYTES * lines / np.count_nonzero(previous < 0)
        is_first = np.isinf(distance)
        cells = (self.step * clocks.shape[1] + self.block)[is_first]
        held = np.bincount(cells, self.weight[is_first], clocks.size).reshape(clocks.shape)
        so_far = size * held.cumsum(axis=0)[self.step, self.block]
        return np.where(is_first, np.inf, np.minimum(distance, so_far))

    def _extend_second_passes(self, distance: np.ndarray, previous: np.ndarray) -> None:
        """A loop that begins where a sampled loop began reads what that one skipped, too."""
        loops = [touch.loop for touch in self._touches]
        was_sampled = np.array([bool(loop and loop.jumped) for loop in loops])
        if not was_sampled.any():
            return
        heads: dict[tuple[LoopRun | None, int], int] = {}
        pairs = zip(loops, self.streams.tolist(), strict=True)
        head_of = np.array([heads.setdefault(pair, step) for step, pair in enumerate(pairs)])
        head, before = head_of[self.step], self.step[previous]
        in_head = head == self.step
        follows = in_head & (previous >= 0) & was_sampled[before] & (head_of[before] != head)
        followers = np.bincount(head[follows], minlength=len(loops))
        is_second = 2 * followers > np.bincount(head[in_head], minlength=len(loops))
        is_second &= np.array([loop is not None for loop in loops])
        mean = np.bincount(head[follows], distance[follows], len(loops)) / followers.clip(1)
        chosen = np.isinf(distance) & is_second[head]
        distance[chosen] = mean[head[chosen]]

    def histograms(self, sites: list[Site], choice: Choice) -> tuple[list[Reuse], list[Reuse]]:
        """For each site: of its units, and of its requests."""
        numbers = {site: number for number, site in enumerate(sites)}
        site = np.array([numbers[touch.site] for touch in self._touches])[self.step]
        cells = site * (_FIRST + 1) + np.searchsorted(DISTANCES, self.distance)
        weight = self.weight * choice.weights[self.block]

        def tally(cells: np.ndarray, weight: np.ndarray) -> list[Reuse]:
            table = np.bincount(cells, weight, len(sites) * (_FIRST + 1)).reshape(len(sites), -1)
            return [Reuse(row[:_FIRST], float(row[_FIRST])) for row in table]

        stalest = np.maximum.reduceat(cells[self._leader], self.requests)
        return tally(cells, weight), tally(stalest, weight[self.requests])

    def footprint(self, array: ArrayUse, sites: list[Site], choice: Choice) -> Footprint:
        own = np.array([touch.site in sites for touch in self._touches])[self.step]
        chosen = own & np.isinf(self.distance)
        if not chosen.any():
            return Footprint()
        block, place, weight = self.block[chosen], self.place[chosen], self.weight[chosen]
        # Skipped trips move an address on only if it comes from a counter.
        walked = min(np.bincount(block, weight).max() * self._unit, array.size)
        span = float(max((np.ptp(self.place[own]) + 1) * self._unit, walked))
        touched = float(weight @ choice.weights[block]) * self._unit
        # Two neighbours may share all their sectors though each has other bytes of them.
        least = min(span, touched, sum(site.bytes for site in sites))
        unshared = max(touched * _unshared_part(block, place, weight, choice), least)
        places = np.unique(place)
        visits = np.count_nonzero(starts(places // (_VISIT_BYTES // self._unit)))
        return Footprint(span, touched, unshared, self._unit * places.size / visits)


def _unshared_part(
    block: np.ndarray, place: np.ndarray, weight: np.ndarray, choice: Choice
) -> float:
    """Each block of the grid adds what it does not share with those before it and above it."""

    def added(members: list[int], earlier: list[int]) -> float:
        own = np.isin(block, members)
        return float(weight[own][~np.isin(place[own], place[np.isin(block, earlier)])].sum())

    width, height = choice.width, choice.height
    new = alone = 0.0
    for corner, right, below, diagonal in choice.patches:
        for count, members, earlier in (
            (1, corner, []),
            (width - 1, right, corner),
            (height - 1, below, corner),
            ((width - 1) * (height - 1), diagonal, corner + right + below),
        ):
            if count:
                new += count * added(members, earlier)
                alone += count * float(weight[np.isin(block, members)].sum())
    return new / alone if alone else 1.0
