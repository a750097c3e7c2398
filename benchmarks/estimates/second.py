"""The second set of launches that test the estimates."""

from collections.abc import Iterator

import numpy as np

from estimates.launches import Drawn, K, M, Noise, Suite, Timed, Zeros, below

# A launch reads best on one line.
# ruff: noqa: E501
# fmt: off


def _ints(size: int) -> Zeros:
    return Zeros(size, np.int32)


def _strided() -> Iterator[tuple]:
    for side, factor in ((4 * K, 2), (K, 8)):
        yield f"an image shrunk {factor} times", "shrink_image", (side // 32, side // 8), (32, 8), (Zeros(side * side), Noise(64 * M), side, factor)
    for channels in (3, 32):
        pixels = M
        yield f"{channels} channels put last", "channels_last", pixels // 256, 256, (Zeros(pixels * channels), Noise(pixels * channels), pixels, channels)
    n = 4 * K
    yield "a sum with rows and columns swapped", "add_by_columns", (n // 16, n // 16), (16, 16), (Zeros(n * n), Noise(n * n), Noise(n * n), n)
    for chunk in (12, 256):
        yield f"norms of chunks of {chunk}", "chunk_norms", 24 * M // chunk // 256, 256, (Zeros(24 * M // chunk), Noise(24 * M), chunk)


def _gathered() -> Iterator[tuple]:
    n = 4 * M
    for size in (2 * M, 96 * M):
        yield f"scatter into {size} floats", "scatter", n // 256, 256, (Zeros(size), Noise(n), below(n, size))
    for size in (4 * K, 4 * M):
        in_order = Drawn(lambda rng, size=size: np.arange(size, dtype=np.int32))
        yield f"binary search in {size}", "search_sorted", 8 * K, 256, (_ints(2 * M), in_order, below(2 * M, size), size)
    for threads, hops in ((2 * K, 200), (M, 10)):
        yield f"{threads} threads follow links", "follow_links", threads // 128, 128, (_ints(threads), below(16 * M, 16 * M), hops)
    n = 4 * K
    yield "a rotated image", "rotate_image", (n // 32, n // 8), (32, 8), (Zeros(n * n), Noise(n * n), n, 0.6, 0.8)


def _compute() -> Iterator[tuple]:
    for each in ("float", "double"):
        yield f"pendulums in {each}", f"pendulum<{each}>", 4 * K, 256, (Zeros(M), Noise(M), 100)
    yield "a block cipher", "encipher", 16 * K, 256, (Zeros(8 * M, np.uint32), below(8 * M, 1 << 32, np.uint32), 32)
    yield "squares modulo a prime", "power_modulo", 4 * K, 256, (Zeros(M, np.uint32), 65_521, 300)
    for count in (16, 500):
        yield f"nearest of {count} centers", "nearest_center", 8 * K, 256, (_ints(2 * M), Noise(4 * M), Noise(2 * count), count)
    yield "gamma correction", "gamma_correct", 64 * K, 256, (Zeros(16 * M), Noise(16 * M), 2.2)


def _divergent() -> Iterator[tuple]:
    n = 4 * M
    yield "Euclid's algorithm", "common_divisor", n // 256, 256, (_ints(n), below(n, 1 << 30), 832_040_123)
    for least in (0.0, 3.8):
        yield f"work on those above {least}", "rare_work", n // 256, 256, (Zeros(n), Noise(n), least)
    for rows, longest in ((M, 24), (32 * K, 300)):
        yield f"ragged sums of up to {longest}", "ragged_sums", rows // 256, 256, (Zeros(rows), Noise(rows * longest), below(rows, longest), rows)
    yield "trial division", "is_prime", 2 * K, 256, (_ints(M // 2), 100_001)


def _low_occupancy() -> Iterator[tuple]:
    n = 8 * M
    for blocks in (64, 2 * K):
        yield f"{blocks} warps of dot products", "dot_by_warp", blocks, 32, (Zeros(blocks), Noise(n), Noise(n), n // blocks)
    for threads, shared in ((16, 0), (512, 120 * K)):
        yield f"clamping in blocks of {threads}", "clamp_values", n // threads, threads, (Zeros(n), Noise(n)), shared
    for systems in (K, 16 * K):
        yield f"{systems} tridiagonal systems", "eliminate", systems // 64, 64, (Zeros(n // 2), Zeros(n // 2), Noise(n // 2), n // 2 // systems, systems)
    yield "counts in local memory", "commonest_digit", K, 256, (_ints(256 * K), below(n, 16), 256 * K, 32)


def _contended() -> Iterator[tuple]:
    n = 2 * M
    for groups in (50, 20_000):
        yield f"sums of {groups} groups", "add_by_group", n // 256, 256, (Zeros(groups), Noise(n), below(n, groups))
    yield "an atomic max", "largest_key", 4 * n // 256, 256, (_ints(1), below(4 * n, 1 << 30))
    for cols in (100, 4 * K):
        yield f"totals of {cols} columns", "column_totals", 4 * n // 256, 256, (Zeros(cols), Noise(4 * n), cols)
    for groups in (8, 128):
        yield f"shared sums of {groups} groups", "group_in_shared", 1056, 128, (Zeros(128), Noise(4 * n), below(4 * n, groups), 4 * n)


def _tiled() -> Iterator[tuple]:
    n = 4 * K
    for radius in (1, 4):
        yield f"box blur of radius {radius}", f"box_blur<{radius}>", (n // 16, n // 16), (16, 16), (Zeros(n * n), Noise(n * n), n)
    for n in (512, 2 * K):
        yield f"matmul in registers of {n}", "matmul_in_registers", (n // 64, n // 64), 256, (Zeros(n * n), Noise(n * n), Noise(n * n), n)
    n = 4 * M
    for threads in (64, 512):
        yield f"bitonic sorts of {threads}", "bitonic_sort", n // threads, threads, (Zeros(n), Noise(n))
    for count in (9, 128):
        yield f"a filter of {count} taps", "filter", n // 256, 256, (Zeros(n), Noise(n + count), Noise(count), count), 4 * (256 + count)


_KINDS = {
    "strided": _strided, "gathered": _gathered, "compute-bound": _compute, "divergent": _divergent,
    "low occupancy": _low_occupancy, "contended": _contended, "tiled": _tiled,
}
SECOND = Suite("second", [Timed(kind, *row) for kind, rows in _KINDS.items() for row in rows()])
