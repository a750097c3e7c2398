"""Chapter 2: sectors, wide loads and alignment."""

from typing import Any

from warpbook.backend import Array, ceil_div
from warpbook.course.budget import Budget, Limit
from warpbook.course.cases import Case, digits, normal, one, size_label, sized
from warpbook.course.chapters.add_10 import LARGE
from warpbook.course.host import Host
from warpbook.course.jobs.maps import AddTen
from warpbook.course.ladders import ADD
from warpbook.course.puzzle import Puzzle

CHAPTER = "02_memory"


def launch_coalesced(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    blocks = ceil_div(x.size, 8 * threads)
    cu.kernel("add_10_coalesced")((blocks,), (threads,), (out, x, x.size))


def launch_quad(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    blocks = ceil_div(x.size, 4 * threads)
    cu.kernel("add_10_quad")((blocks,), (threads,), (out, x, x.size))


def launch_fast(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    blocks = ceil_div(x.size, 4 * threads)
    cu.kernel("add_10_fast")((blocks,), (threads,), (out, x, x.size))


def shifted(n: int, x: int, out: int, **more: Any) -> Case:
    label = f"{size_label(n)}, with x off its alignment by {x} and out by {out}"
    return Case(label, {"x": x, "out": out}, x=normal(n), **more)


PUZZLES = [
    Puzzle(
        "add_10_coalesced",
        CHAPTER,
        "Coalescing",
        "The kernel gives the right answer and moves eight times the sectors that it needs. Change "
        "which thread takes which element of the tile. `out` starts as garbage.",
        AddTen(),
        launch_coalesced,
        starter="""
            // TODO: each thread works through 8 elements of its own, side by side.
            int i = tile + threadIdx.x * kPerThread + k;
        """,
        cases=[*sized(normal, 40, threads=4), *sized(normal, 1, 2047, 2049)],
        large_cases=LARGE,
        budget=Budget(
            one(normal, 4096),
            Limit("sectors", 1024, "A warp's 32 lanes should touch 32 neighbouring elements."),
        ),
        picture=one(normal, 256, threads=32),
        view="sectors",
        hints=[
            "What counts is what the 32 lanes touch on one trip, not what one thread does "
            "over time.",
            "On trip 0, the block should cover the first `blockDim.x` elements of its tile.",
        ],
        explanation="A CPU likes one thread to walk through memory. A GPU likes a warp to: the "
        "lanes' addresses are merged, and 32 neighbouring floats fill exactly four sectors.",
        ladder=ADD,
        rungs=["add_10_blocks"],
    ),
    Puzzle(
        "add_10_quad",
        CHAPTER,
        "Bug hunt: the load that came apart",
        "Each thread copies one 16-byte struct, and neighbours take neighbouring structs. Yet each "
        "request uses only 8 of every sector's 32 bytes. Find out why. `out` starts as garbage.",
        AddTen(),
        launch_quad,
        starter="""
            // TODO: a Quad should move in one load and one store.
            struct Quad {
              float a, b, c, d;
            };
        """,
        cases=sized(normal, 4, 1020, 1028),
        large_cases=sized(normal, 2**22 + 4),
        budget=Budget(
            one(normal, 4096),
            Limit(
                "requests",
                64,
                "A Quad should be one 128-bit load, not four 32-bit loads. The compiler uses the "
                "wide one only if it knows that the address is aligned.",
            ),
        ),
        picture=one(normal, 128, threads=32),
        view="sectors",
        hints=[
            'Count the loads in `wb.assembly("add_10_quad")`.',
            "A 16-byte load needs an address that is a multiple of 16. What does the compiler know "
            "about the address of a struct of floats?",
            "`alignas(N)`, between `struct` and the name, raises a type's alignment.",
        ],
        explanation="A struct is only as aligned as its fields, here 4 bytes, so the compiler must "
        "load it as four floats. In each of those requests the lanes are 16 bytes apart. "
        "`alignas(16)` allows one 128-bit load. CUDA's own `float4` is declared that way.",
        ladder=ADD,
        rungs=["add_10_blocks"],
    ),
    Puzzle(
        "add_10_fast",
        CHAPTER,
        "Any length, any alignment",
        "Keep the 128-bit accesses when `n` is no multiple of 4, and when the arrays start "
        "anywhere. `x` and `out` may be off by different amounts. `out` starts as garbage.",
        AddTen(),
        launch_fast,
        starter="""
            // TODO: this assumes that there is no head and nothing left over.
            int head = 0;
            int packs = n / 4;
        """,
        cases=[
            *sized(normal, 1, 7, 1023, 1025),
            *(shifted(n, k, k) for n, k in ((2, 1), (22, 3), (1024, 2), (1027, 1))),
            shifted(1027, 1, 2),
            shifted(1024, 0, 3),
        ],
        large_cases=[*LARGE, shifted(2**20 + 2, 3, 3), shifted(2**20, 1, 0)],
        budget=Budget(
            shifted(4099, 1, 1),
            Limit("requests", 80, "Only the few elements at the two ends should move one by one."),
        ),
        picture=Case(
            "21 small numbers, one past an aligned address",
            {"x": 1, "out": 1},
            x=digits(21),
            threads=8,
        ),
        view="threads",
        hints=[
            "`misalignment<4>(x)` is 0, 1, 2 or 3. How many single elements reach the next pack?",
            "The head and the tail have at most three elements. The first threads can take them.",
            "If the two misalignments differ, no head suits both arrays. Let the head be all of "
            "`n`, and walk it with a grid-stride loop.",
        ],
        explanation="Peeling off a head and a tail leaves a body that is aligned and whole. At "
        "most six elements go the slow way.",
        ladder=ADD,
        rungs=["add_10_blocks", "add_10_stride"],
    ),
]
