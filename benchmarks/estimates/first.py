"""The first set of launches that test the estimates."""

from collections.abc import Iterator

import numpy as np

from estimates.launches import K, M, Noise, Suite, Timed, Zeros, below

# A launch reads best on one line.
# ruff: noqa: E501
# fmt: off


def _strided() -> Iterator[tuple]:
    for n in (K, 4 * K):
        yield f"naive transpose of {n}", "transpose_naive", (n // 32, n // 8), (32, 8), (Zeros(n * n), Noise(n * n), n)
    for fields in (6, 16):
        yield f"particles of {fields} fields", "move_particles", 16 * K, 256, (Noise(4 * M * fields), fields, 4 * M, 0.01)
    for rows, cols in ((8 * K, 2 * K), (512 * K, 64)):
        yield f"a thread for each of {rows} rows", "matvec_by_thread", rows // 128, 128, (Zeros(rows), Noise(rows * cols), Noise(cols), rows, cols)
    yield "RGB to gray", "to_gray", 64 * K, 256, (Zeros(16 * M, np.uint8), below(48 * M, 256, np.uint8), 16 * M)


def _gathered() -> Iterator[tuple]:
    n = 8 * M
    for size in (2 * K, M, 64 * M):
        yield f"gather from {size} floats", "gather", n // 256, 256, (Zeros(n), Noise(size), below(n, size), n)
    for width, ids in ((64, 256 * K), (K, 16 * K)):
        yield f"embeddings of {width}", "embed", ids, min(width, 256), (Zeros(ids * width), Noise(50_000 * width), below(ids, 50_000), width)
    for rows, per_row in ((M, 8), (64 * K, 60)):
        entries = rows * per_row
        yield f"sparse rows of {per_row}", "sparse_ell", rows // 256, 256, (Zeros(rows), Noise(entries), below(entries, rows), Noise(rows), rows, per_row)


def _compute() -> Iterator[tuple]:
    yield "option prices", "option_prices", 16 * K, 256, (Zeros(4 * M), Noise(4 * M), 4 * M)
    for n in (4 * K, 64 * K):
        yield f"gravity of {n} bodies", "gravity", n // 128, 128, (Zeros(4 * n), Noise(4 * n), n)
    yield "softplus in double", "softplus_double", 64 * K, 256, (Zeros(16 * M), Noise(16 * M), 16 * M)
    for blocks, darts in ((4 * K, 500), (100, 20_000)):
        yield f"{darts} darts a thread", "throw_darts", blocks, 256, (Zeros(blocks * 256, np.int32), darts)
    yield "GELU in half", "gelu_half", 128 * K, 256, (Zeros(32 * M, np.float16), Noise(32 * M, np.float16), 32 * M)


def _divergent() -> Iterator[tuple]:
    for side, most in ((4 * K, 100), (K, 400)):
        yield f"Mandelbrot of {side}", "mandelbrot", (side // 16, side // 16), (16, 16), (Zeros(side * side, np.int32), side, most)
    for together in (1, 16, 32):
        yield f"four ways, {together} together", "four_ways", 16 * K, 256, (Zeros(4 * M), Noise(4 * M), together)
    yield "Collatz", "collatz", 8 * K, 256, (Zeros(2 * M, np.int32),)


def _low_occupancy() -> Iterator[tuple]:
    n = 8 * M
    for blocks, threads, shared in ((8, 256, 0), (132, 64, 0), (4 * K, 128, 96 * K)):
        yield f"saxpy on {blocks} blocks", "saxpy", blocks, threads, (Noise(n), Noise(n), 0.001, n), shared
    for cols in (2 * K, 32 * K):
        yield f"smoothing {cols} columns", "smooth_columns", cols // 64, 64, (Zeros(n), Noise(n), n // cols, cols)
    yield "96 moments in registers", "many_moments", 528, 128, (Zeros(96 * 528 * 128), Noise(n), n)
    yield "median in local memory", "running_median", 4 * K, 256, (Zeros(M), Noise(M + 32), 15)


def _contended() -> Iterator[tuple]:
    n = 4 * M
    for bins in (10, 1000, 100_000):
        yield f"global histogram of {bins}", "histogram_global", n // 256, 256, (Zeros(bins, np.int32), below(n, bins), n)
    for bins in (3, 256):
        yield f"shared histogram of {bins}", "histogram_shared", 528, 256, (Zeros(256, np.int32), below(4 * n, bins), 4 * n)
    for least in (0.0, 3.9):
        yield f"keep those above {least}", "keep_above", n // 256, 256, (Zeros(n), Zeros(1, np.uint32), Noise(n), least, n)


def _tiled() -> Iterator[tuple]:
    n = 4 * K
    for pad in (0, 1):
        yield f"tiled transpose, padded by {pad}", f"transpose_tiled<{pad}>", (n // 32, n // 32), (32, 8), (Zeros(n * n), Noise(n * n), n)
    yield "heat step", "heat_step", (n // 32, n // 8), (32, 8), (Zeros(n * n), Noise(n * n), n)
    for kernel, tile, n in (("matmul_naive", 16, K), ("matmul_tiled<16>", 16, 512), ("matmul_tiled<32>", 32, 2 * K)):
        yield f"{kernel} of {n}", kernel, (n // tile, n // tile), (tile, tile), (Zeros(n * n), Noise(n * n), Noise(n * n), n)
    for threads in (128, 1024):
        yield f"scans of {threads}", "scan_blocks", 8 * M // threads, threads, (Zeros(8 * M), Noise(8 * M))


_KINDS = {
    "strided": _strided, "gathered": _gathered, "compute-bound": _compute, "divergent": _divergent,
    "low occupancy": _low_occupancy, "contended": _contended, "tiled": _tiled,
}
FIRST = Suite("first", [Timed(kind, *row) for kind, rows in _KINDS.items() for row in rows()])
