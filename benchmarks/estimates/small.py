"""The small benchmarks. A launch's kind is what it leans on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from estimates.launches import K, M, Noise, Suite, Timed, Zeros

OUT = Zeros(1024)
FULL = 132 * 8  # blocks of 256 threads that fill the card once
WORDS = {"float": 1, "float2": 2, "float4": 4}


def _timed(kind, kernel, grid, block, *args, shared_mem=0) -> Timed:
    numbers = [str(each) for each in args if isinstance(each, int)]
    name = f"{kernel}<<<{grid}, {block}, {shared_mem}>>>({', '.join(numbers)})"
    return Timed(kind, name, kernel, grid, block, args, shared_mem)


def _starts() -> Iterator[Timed]:
    for blocks in (1, 132):
        yield _timed("launch", "nothing", blocks, 32)
    for threads in (32, 256, 512, 1024):
        for blocks in (2 * K, 128 * K):
            yield _timed("start", "nothing", blocks, threads)


def _dram() -> Iterator[Timed]:
    for each in ("float", "float4"):
        for n in (4 * K, 256 * K, 4 * M, 64 * M):
            jobs = {
                "read": (OUT, Noise(n), 1),
                "write": (Zeros(n), 1),
                "copy": (Zeros(n), Noise(n)),
            }
            for job, args in jobs.items():
                kind = f"{each} {job}" if n == 64 * M else "short"
                yield _timed(kind, f"{job}<{each}>", n // WORDS[each] // 256, 256, *args)
        n = 32 * M
        packs = n // WORDS[each]
        for blocks in (1, 2, 4, 8):
            shape = (132 * blocks, 256)
            yield _timed("waiting", f"copy_in_a_loop<{each}>", *shape, Zeros(n), Noise(n), packs)
            yield _timed("waiting", f"read_in_a_loop<{each}>", *shape, OUT, Noise(n), packs)
        for shared in (50 * K, 200 * K):
            arrays = (Zeros(n), Noise(n))
            yield _timed("turnover", f"copy<{each}>", packs // 256, 256, *arrays, shared_mem=shared)
        for threads in (64, 1024):
            yield _timed("turnover", f"copy<{each}>", packs // threads, threads, Zeros(n), Noise(n))
    for steps in (32, 64, 96, 128, 256):
        yield _timed("overlap", f"copy_and_compute<{steps}>", n // K, 256, Zeros(n), Noise(n))
    for stride in (2, 4, 8, 16, 32, 64, 256):
        n = 128 * M
        yield _timed("strided read", "read<float>", n // stride // 256, 256, OUT, Noise(n), stride)
        yield _timed("strided write", "write<float>", n // stride // 256, 256, Zeros(n), stride)


def _mixed() -> Iterator[Timed]:
    n = 16 * M
    for steps in (16, 48, 128):
        for blocks in (2, 4, 8):
            yield _timed("mixed", f"wait_and_work<{steps}>", 132 * blocks, 256, OUT, Noise(n), n)
        for threads, shared in ((256, 0), (256, 45 * K), (1024, 0)):
            shape = (n // threads, threads)
            yield _timed("mixed", f"phases<{steps}>", *shape, OUT, Noise(n), shared_mem=shared)


def _caches() -> Iterator[Timed]:
    def anywhere(kind, each, size, lanes, trips, blocks=4 * FULL):
        n = size // 4
        shape = (n // WORDS[each], lanes, trips)
        if "write" in kind:
            return _timed(kind, f"write_anywhere<{each}>", blocks, 256, Zeros(n), *shape)
        return _timed(kind, f"read_anywhere<{each}>", blocks, 256, OUT, Noise(n), *shape)

    for each, lanes in (("float", 1), ("float", 8), ("float", 16), ("float", 32), ("float4", 32)):
        for verb in ("read", "write"):
            yield anywhere(f"L2 {verb}", each, 8 * M, lanes, 32)
            yield anywhere(f"random {verb}", each, 1024 * M, lanes, 16)
            yield anywhere(f"one multiprocessor's {verb}", each, 2 * M, lanes, 32, blocks=16)
    for size in (4 * K, 64 * K, 128 * K, 256 * K, 512 * K, M):
        yield anywhere("L1 size", "float", size, 1, 32)
    for size in (16, 24, 32, 48, 64, 128):
        yield anywhere("L2 size", "float", size * M, 1, 32)
        yield anywhere("L2 size", "float4", size * M, 32, 32)
        yield anywhere("L2 size, write", "float", size * M, 1, 16)
    floats = [("float", stride) for stride in (0, 1, 2, 8, 32, 33, 34, 65)]
    for each, stride in (*floats, ("float2", 1), ("float4", 1), ("float4", 0)):
        size = (32 * stride + 512) * WORDS[each]
        yield _timed("L1", f"read_from_l1<{each}>", FULL, 256, OUT, Noise(size), stride, 0, 128)
    for row in (8, 16, 24, 32, 48, 64, 128):
        n = 64 * M
        yield _timed("reuse", "read_twice", n // (row * 256), 256, OUT, Noise(n), row * 64)


def _latencies() -> Iterator[Timed]:
    for kind, n, step, trips in (
        ("L1 latency", 256, 32, 8 * K),
        ("L2 latency", M, 32 * 33, 256 * K),
        ("DRAM latency", 512 * M, 32 * 1025, 12 * K),  # so long that a round has one call
        ("DRAM latency", 64 * M, 32, 12 * K),
    ):
        yield _timed(kind, "chase", 1, 32, OUT, Zeros(n, np.int32), n, step, trips)
    yield _timed("shared latency", "chase_shared", 1, 32, OUT, 8 * K)
    yield _timed("atomic latency", "chase_atomic", 1, 32, OUT, Zeros(32, np.int32), K)
    yield _timed("branch", "branches", 1, 32, OUT, 1.0, 8 * K)
    yield _timed("issue", "branches", FULL, 256, OUT, 1.0, 8 * K)
    yield _timed("fence", "fences", 1, 32, OUT, 256)
    for blocks in (4, 132, FULL):
        for trips in (1, 16):
            launch = _timed("grid barrier", "grid_barriers", blocks, 256, trips)
            yield replace(launch, cooperative=True)
    for threads in (32, 256, 1024):
        yield _timed("barrier latency", "barriers", 1, threads, OUT, 4 * K)
        yield _timed("barrier", "barriers", FULL * 4, threads, OUT, 512)


def _pipes() -> Iterator[Timed]:
    for op in ("Fma", "DoubleFma", "Special", "Logic", "Multiply", "WideMultiply", "Convert",
               "Widen", "Divide", "Shuffle"):  # fmt: skip
        yield _timed(op, f"pipe<{op}, 8>", 2 * FULL, 256, OUT, 1, 32)
        yield _timed(f"{op} latency", f"pipe<{op}, 1>", 1, 32, OUT, 1, 128)
        for threads in (128, 512):
            yield _timed("few warps", f"pipe<{op}, 1>", 132, threads, OUT, 1, 128)


def _scratch() -> Iterator[Timed]:
    for each, stride, lanes in (
        ("float", 1, 1), ("float", 2, 1), ("float", 32, 1), ("float", 1, 32),
        ("float2", 1, 1), ("float2", 1, 32), ("float2", 1, 2),
        ("float4", 1, 1), ("float4", 1, 32), ("float4", 1, 16), ("float4", 1, 2), ("float4", 2, 1),
    ):  # fmt: skip
        yield _timed("shared", f"read_shared<{each}>", 132 * 6, 256, OUT, stride, lanes, 256)
    for length in (8, 32, 128):
        for spread in (0, 997):
            yield _timed("local", f"local_array<{length}>", 2 * FULL, 256, OUT, spread, 256)
    for places in (1, 4, 32):
        yield _timed("constant", "read_constant", FULL, 256, OUT, places, 512)


def _atomics() -> Iterator[Timed]:
    for each, dtype in (("float", np.float32), ("int", np.int32)):
        for count, spacing, every in (
            (1, 1, 1), (1, 1, 32), (8, 1, 1), (32, 1, 1), (8, 32, 1), (256, 1, 1), (256, 32, 1),
            (4 * K, 1, 1), (64 * K, 1, 1), (M, 1, 1), (64 * M, 1, 1),
        ):  # fmt: skip
            bins, blocks = Zeros(count * spacing, dtype), 4 * K if count < 256 else 32 * K
            kind = "hot atomics" if count <= 256 else "spread atomics"
            yield _timed(kind, f"add_anywhere<{each}>", blocks, 256, bins, count, spacing, every)
        for count in (32, M):
            kind = "hot atomics" if count <= 256 else "spread atomics"
            yield _timed(kind, f"add_in_order<{each}>", 64 * K, 256, Zeros(count, dtype), count)
    yield _timed("hot atomics", "add_to_one", 16 * K, 256, Zeros(1, np.int32))
    for each in ("int, true", "int, false", "float, false"):
        for count in (1, 4, 32, 1024):
            kind = "shared float atomics" if "float" in each else "shared atomics"
            yield _timed(kind, f"add_shared<{each}>", FULL, 256, OUT, count, 64)


SMALL = Suite(
    "small",
    [
        *_starts(),
        *_dram(),
        *_mixed(),
        *_caches(),
        *_latencies(),
        *_pipes(),
        *_scratch(),
        *_atomics(),
    ],
)
