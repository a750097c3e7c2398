"""Which blocks of a grid to simulate, and how many blocks each stands for."""

from dataclasses import dataclass

import numpy as np

from warpbook.simulator.geometry import Geometry

_PATCH_THREADS = 2048
_MOST_PATCHES = 4
_PERIOD = 16
# Irrational, so that no pattern in a kernel lines up with them.
_ALONG, _ACROSS = 2**0.5, (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Choice:
    blocks: np.ndarray
    """Their numbers, ascending."""
    weights: np.ndarray
    patches: list[list[list[int]]]
    """Squares of four neighbouring clusters, each as places in `blocks`. Most clusters are one
    block. A grid of one row or one column leaves some of the four empty."""
    width: int
    height: int

    @property
    def is_whole(self) -> bool:
        return bool((self.weights == 1).all())


def choose(geometry: Geometry, spread_threads: int = 0) -> Choice:
    """The first and the last block, a few patches, and `spread_threads` more all over the grid."""
    size, width = geometry.cluster_blocks, geometry.clusters[0]
    total = geometry.blocks // size
    height = total // width
    patch_threads = min(width, 2) * min(height, 2) * geometry.cluster_slots
    count = min(max(_PATCH_THREADS // patch_threads, 1), _MOST_PATCHES)
    # At even places, so that blocks which share sectors in pairs or fours are seen to.
    corners = [(2 * x, 2 * y) for x, y in _spread(count, max(width // 2, 1), max(height // 2, 1))]
    patches = [
        [
            (y + down) * width + x + across if across < width and down < height else None
            for down in (0, 1)
            for across in (0, 1)
        ]
        for x, y in corners
    ]
    chosen = {0, total - 1, *(each for patch in patches for each in patch if each is not None)}
    more = spread_threads // geometry.cluster_slots
    if total <= len(chosen) + more:
        chosen = set(range(total))
    spread = set()
    for index, (x, y) in enumerate(_spread(more, width, height)):
        number = y * width + x
        even = number - number % _PERIOD + index % _PERIOD  # every remainder comes as often
        spread.add(even if even < total else number)
    chosen |= spread
    clusters = np.array(sorted(chosen))
    # The rest of the grid is like the spread blocks if there are enough, and else like the patches.
    typical = np.isin(clusters, list((spread if more >= _PERIOD else chosen) - {0, total - 1}))
    weights = 1 + typical * (total - clusters.size) / max(int(typical.sum()), 1)

    def places(cluster: int | None) -> list[int]:
        if cluster is None:
            return []
        first = int(np.searchsorted(clusters, cluster)) * size
        return list(range(first, first + size))

    blocks = (clusters[:, None] * size + np.arange(size)).ravel()
    squares = [[places(each) for each in patch] for patch in patches]
    return Choice(blocks, weights.repeat(size), squares, width, height)


def _spread(count: int, width: int, height: int) -> list[tuple[int, int]]:
    """One point in each of `count` bands along the grid's longer side."""
    points = []
    for index in range(count):
        along = (index + (0.5 + index * _ALONG) % 1) / count
        across = (0.45 + index * _ACROSS) % 1
        x, y = (along, across) if width >= height else (across, along)
        points.append((int(x * width), int(y * height)))
    return points
