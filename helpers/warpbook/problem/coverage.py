"""The cases that follow from a job and from the conditions that a file states."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from warpbook.backend import ceil_div
from warpbook.problem.cases import Case, Depth, Size, as_shape
from warpbook.problem.conditions import Conditions, Reach
from warpbook.problem.job import Job, Tile
from warpbook.problem.user_code import call_by_name

_PAST_16_BITS = 66_001
_LARGE = (1 << 22) + 1
_MOST_THREADS = 1024
_MODEST_TRIPS = 200
_SHORT = 5
_SHORTEST_RAGGED = 37
_PACK = 4  # floats in the widest access
_STEP_COST = 1500  # a step of the simulator costs as much as this many threads more
_QUICK_COST = 400_000


def derive_cases(job: Job, conditions: Conditions) -> list[Case]:
    """From small to large."""
    variants = [
        _Variant(job, conditions, setting, dtype, tile)
        for setting, dtype in product(conditions.variants, conditions.dtypes)
        for tile in ([None] if callable(conditions.tile) else conditions.tile)
    ]
    cases = [case for variant in variants for case in variant.data_cases()]
    # Indexing is the same in every variant that has the same tile.
    for variant in {each.tile(each.usual_block): each for each in reversed(variants)}.values():
        cases += variant.launch_cases()
    # Whether a kernel makes wide accesses is known only once it has had whole tiles to move.
    tiled = max(each.ragged(each.usual_block, 2, 2, Depth.SEARCHED).elements for each in variants)

    def turn(case: Case) -> tuple[int, int]:
        waits = case.depth is Depth.WIDE and case.elements <= tiled
        return (tiled + 1 if waits else case.elements), case.elements

    return sorted(cases, key=turn)


@dataclass(frozen=True)
class _Variant:
    job: Job
    conditions: Conditions
    setting: Mapping[str, Any]
    dtype: str
    fixed_tile: Size | None

    @property
    def blocks(self) -> Sequence[Size | None]:
        return self.conditions.threads.shapes if self.conditions.threads else [None]

    @property
    def usual_block(self) -> Size | None:
        """Most cases run on the smallest block of three warps or more."""
        return next((b for b in self.blocks if b and _threads(b) > 64), self.blocks[-1])

    def tile(self, block: Size | None) -> Tile:
        if not callable(self.conditions.tile):
            return as_shape(self.fixed_tile or 1)
        return as_shape(call_by_name(self.conditions.tile, {"threads": block, **self.setting}))

    @property
    def _per_thread(self) -> int:
        """The elements of a tile that fall to each thread, as far as the conditions tell."""
        block = self.usual_block
        return math.prod(self.tile(block)) // _threads(block) if block else 1

    def case(self, shape: Sequence[int], block: Size | None, depth: Depth, **more: Any) -> Case:
        """The nearest case that the conditions allow."""
        lengths, axis, step = [max(n, 1) for n in shape], self.job.axis, self.conditions.multiple_of
        lengths[axis] = ceil_div(lengths[axis], step) * step
        if self.conditions.reach is Reach.NONE:
            lengths[axis] = min(lengths[axis], self.tile(block)[axis])
        setting = {**self.setting, **more}
        if block is not None:
            setting["threads"] = block
        return Case(tuple(lengths), setting=setting, dtype=self.dtype, depth=depth)

    def ragged(self, block: Size | None, tiles: int, extra: int, depth: Depth) -> Case:
        """Some whole tiles along each axis, and a few elements."""
        shape = [tiles * length + 1 + extra % _PACK for length in self.tile(block)]
        shape[self.job.axis] = max(shape[self.job.axis], _SHORTEST_RAGGED + extra % _PACK)
        if self.conditions.reach is Reach.NONE:
            spare = extra % _PACK * self.conditions.multiple_of
            shape[self.job.axis] = self.tile(block)[self.job.axis] - spare
        return self.case(shape, block, depth)

    def data_cases(self) -> Iterator[Case]:
        block, tile = self.usual_block, self.tile(self.usual_block)
        yield self.case([1] * len(tile), block, Depth.SEARCHED)
        yield self.ragged(block, 2, 2, Depth.SEARCHED)
        like = self.ragged(block, 2, 2, Depth.ANSWER)
        if self.conditions.reach is Reach.GRID_STRIDE:  # so few that some threads make two trips
            like = self.case([3 * tile[0] + 3], block, Depth.ANSWER, blocks=2)
        shape = [1] * len(tile)
        shape[self.job.axis] = _SHORT
        short = self.case(shape, block, Depth.ANSWER)
        for hard, brief in zip(self.job.hard_cases(like), self.job.hard_cases(short), strict=True):
            yield replace(hard, parts=(*(brief.parts or [brief]), *hard.parts))
        yield from self.job.extreme_cases(like, tile)

    def launch_cases(self) -> Iterator[Case]:
        yield from self._edges()
        yield from self._every_block()
        if self.conditions.reach is Reach.GRID_STRIDE:
            yield from self._grids()
        if self.conditions.reach is Reach.BLOCKS and len(self.tile(self.usual_block)) == 1:
            yield from self._many_tiles()
        if not self.conditions.aligned:
            yield from self._misaligned()
        yield from self._long()
        if self._per_thread > 1 and self.conditions.reach is not Reach.NONE:
            yield from self._long_in_packs()

    def _edges(self) -> Iterator[Case]:
        block, tile = self.usual_block, self.tile(self.usual_block)
        step = self.conditions.multiple_of
        shapes = {tuple(length + offset for length in tile) for offset in (-step, 0, 1)}
        shapes.add(tuple(3 * length for length in tile))
        shapes |= {(short,) * len(tile) for short in (2, 3)}
        cases = (self.case(shape, block, Depth.ANSWER) for shape in sorted(shapes))
        yield from {case.shape: case for case in cases}.values()
        # Most threads of the largest block have no element.
        yield self.case([_SHORT] * len(tile), self.blocks[-1], Depth.ANSWER)

    def _every_block(self) -> Iterator[Case]:
        searched = (self.blocks[0], self.blocks[-1])
        for number, block in enumerate(self.blocks):
            like = self.ragged(block, 1, number, Depth.ANSWER)
            first, *others = self.job.covering_cases(like, self.tile(block))
            yield replace(first, depth=Depth.SEARCHED) if block in searched else first
            yield from others

    def _grids(self) -> Iterator[Case]:
        block = self.usual_block
        (tile,) = self.tile(block)
        for blocks in (1, 2, 3, 7):
            depth = Depth.SEARCHED if blocks == 3 else Depth.ANSWER
            yield self.case([(2 * blocks + 1) * tile + blocks], block, depth, blocks=blocks)
        yield self.case([tile + 2], block, Depth.ANSWER, blocks=5)
        # A count of the grid's threads that 16 bits take for 0.
        largest = self.blocks[-1]
        assert isinstance(largest, int)
        yield self.case([tile], largest, Depth.SLOW, blocks=ceil_div(1 << 16, largest))
        # More blocks than a block has threads: whoever gathers their results has to loop.
        for block in [each for each in self.blocks if each in (32, 64)]:
            assert isinstance(block, int)
            blocks, (tile,) = 2 * block + 3, self.tile(block)
            like = self.case([blocks * tile + 1], block, Depth.ANSWER, blocks=blocks)
            yield replace(like, depth=Depth.SEARCHED) if block == 32 else like
            yield from self._ends_and_middle(like)
        # And more than a byte counts, or any block has threads.
        block, blocks = min(self.blocks, key=lambda each: abs(_threads(each or 1) - 32)), 1100
        yield self.case([blocks * self.tile(block)[0]], block, Depth.ANSWER, blocks=blocks)

    def _many_tiles(self) -> Iterator[Case]:
        """More than any block has threads, in case one block gathers their results."""
        block = self.blocks[0]
        (tile,) = self.tile(block)
        like = self.case([_MOST_THREADS * tile + 1], block, Depth.ANSWER)
        yield from self._ends_and_middle(like)[:1] or [like]

    def _misaligned(self) -> Iterator[Case]:
        block = self.usual_block
        inputs = self.job.typical(np.random.default_rng(0), self.ragged(block, 1, 0, Depth.WIDE))
        shapes = {name: np.shape(value) for name, value in inputs.items()}
        shapes |= {name: output.shape for name, output in self.job.outputs(inputs).items()}
        names = [name for name, shape in shapes.items() if math.prod(shape) >= _PACK]
        for number, shifts in enumerate(_combinations(len(names))):
            # Arrays that are off by the same amount leave a head and a tail of every length.
            in_step = len(set(shifts)) == 1
            for extra in range(_PACK) if in_step else [number]:
                short = [1 + extra % _PACK] * len(self.tile(block))
                for like in (
                    self.case(short, block, Depth.WIDE),
                    self.ragged(block, 1, extra, Depth.WIDE),
                ):
                    moved = replace(like, shifts=dict(zip(names, shifts, strict=True)))
                    yield from self.job.covering_cases(moved, self.tile(block))
        # Misaligned arrays take another path, which needs a long input and an odd block too.
        long = [2] * len(self.tile(block))
        long[self.job.axis] = _PAST_16_BITS
        likes = [self.ragged(self.blocks[0], 3, 0, Depth.WIDE)]
        if self._per_thread > 1:
            likes.append(self.case(long, self.blocks[-1], Depth.WIDE))
        for like, name in product(likes, names[:1]):
            yield replace(like, shifts={name: 1})

    def _long(self) -> Iterator[Case]:
        """Past what 16 bits can count: along each axis, and in all."""
        rank, along = len(self.tile(self.usual_block)), self.job.axis
        shapes = [[_PAST_16_BITS if k == axis else 2 for k in range(rank)] for axis in range(rank)]
        if self.conditions.reach is Reach.NONE:
            del shapes[along]
        if rank == 2:
            shapes.append([259, 261])
        for shape in shapes:
            like, block = self._cheapest(shape)
            if shape[along] != _PAST_16_BITS:
                yield like
                continue
            if like.depth is Depth.SLOW:
                shorter = list(shape)
                shorter[along] = max(1101, 131 * self.tile(block)[along] + 3)
                yield from self._with_extremes(self.case(shorter, block, Depth.ANSWER))
            yield from self._with_extremes(like)
            if self._trips(like, block) <= _MODEST_TRIPS:
                yield from self.job.long_cases(like)
        large = self.case([_LARGE] if rank == 1 else [1025, 2047], self.blocks[-1], Depth.CARD)
        if self._trips(large, self.blocks[-1]) <= _PAST_16_BITS:
            yield from self.job.covering_cases(large, self.tile(self.blocks[-1]))

    def _long_in_packs(self) -> Iterator[Case]:
        """Past what 16 bits can count, where a kernel counts packs and not elements."""
        shape = [1] * len(self.tile(self.usual_block))
        shape[self.job.axis] = _PAST_16_BITS * max(_PACK, self.conditions.multiple_of)
        like = self.case(shape, self.blocks[-1], Depth.SLOW)
        yield like
        yield from (case for case in self._ends_and_middle(like)[:1] if not case.parts)

    def _with_extremes(self, like: Case) -> Sequence[Case]:
        extremes = self._ends_and_middle(like)
        has_typical_part = any(case.parts for case in extremes)
        return extremes if has_typical_part else [like, *extremes]

    def _ends_and_middle(self, like: Case) -> Sequence[Case]:
        halves = tuple(ceil_div(length, 2) for length in like.shape)
        return self.job.extreme_cases(like, halves)[:3]

    def _cheapest(self, shape: Sequence[int]) -> tuple[Case, Size | None]:
        def cost(block: Size | None) -> int:
            case, tile = self.case(shape, block, Depth.ANSWER), self.tile(block)
            tiles, trips = math.prod(map(ceil_div, case.shape, tile)), self._trips(case, block)
            slots = ceil_div(_threads(block or tile), 32) * 32
            return trips * _STEP_COST + tiles * slots

        block = min(self.blocks, key=cost)
        depth = Depth.ANSWER if cost(block) <= _QUICK_COST else Depth.SLOW
        return self.case(shape, block, depth), block

    def _trips(self, case: Case, block: Size | None) -> int:
        if self.conditions.reach is Reach.BLOCKS:
            return 1
        return ceil_div(case.shape[self.job.axis], self.tile(block)[self.job.axis])


def _threads(block: Size) -> int:
    return math.prod(as_shape(block))


def _combinations(arrays: int) -> list[tuple[int, ...]]:
    """Each misalignment of each array: against each of another's, where there are two."""
    if arrays <= 2:
        return [shifts for shifts in product(range(_PACK), repeat=arrays) if any(shifts)]
    alone = [
        tuple(shift if other == moved else 0 for other in range(arrays))
        for moved, shift in product(range(arrays), range(1, _PACK))
    ]
    return alone + [(shift,) * arrays for shift in range(1, _PACK)]
