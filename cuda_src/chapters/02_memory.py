"""Chapter 2: sectors, wide loads and alignment."""

from dataclasses import replace

from warpbook.backend import Array, ceil_div
from warpbook.course.puzzle import Puzzle
from warpbook.jobs.ladders import (
    ADD,
)
from warpbook.jobs.maps import AddTen
from warpbook.problem.budget import Budget
from warpbook.problem.cases import Case, digits, sized
from warpbook.problem.conditions import Conditions, any_size
from warpbook.problem.host import Host
from warpbook.problem.problem import Problem, Step


def launch_coalesced(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    blocks = ceil_div(x.size, 8 * threads)
    cu.kernel("add_10_coalesced")((blocks,), (threads,), (out, x, x.size))


def launch_quad(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    blocks = ceil_div(x.size, 4 * threads)
    cu.kernel("add_10_quad")((blocks,), (threads,), (out, x, x.size))


def launch_fast(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    blocks = ceil_div(x.size, 4 * threads)
    cu.kernel("add_10_fast")((blocks,), (threads,), (out, x, x.size))


def are_in_step(case: Case) -> bool:
    return case.shifts.get("x", 0) == case.shifts.get("out", 0)


PUZZLES = [
    Puzzle(
        Problem(
            "add_10_coalesced.cu",
            launch=launch_coalesced,
            reference=AddTen(),
            conditions=Conditions(threads=any_size(), tile=lambda threads: 8 * threads),
            budget=Budget(4096, sectors=1024),
            picture=sized(256, threads=32),
            view="sectors",
            timed_sizes=ADD,
        ),
        title="Coalescing",
        task="The kernel gives the right answer and moves eight times the sectors that it needs. "
        "Change which thread takes which element of the tile. `out` starts as garbage.",
        starter="""
            // TODO: each thread works through 8 elements of its own, side by side.
            int i = tile + threadIdx.x * kPerThread + k;
        """,
        hints=[
            "What counts is what the 32 lanes touch on one trip, not what one thread does "
            "over time.",
            "On trip 0, the block should cover the first `blockDim.x` elements of its tile.",
        ],
        explanation="A CPU likes one thread to walk through memory. A GPU likes a warp to: the "
        "lanes' addresses are merged, and 32 neighbouring floats fill exactly four sectors.",
        rungs=["add_10_blocks"],
    ),
    Puzzle(
        Problem(
            "add_10_quad.cu",
            launch=launch_quad,
            reference=AddTen(),
            conditions=Conditions(
                threads=any_size(), tile=lambda threads: 4 * threads, multiple_of=4, aligned=True
            ),
            budget=Budget(4096, requests=64),
            picture=sized(128, threads=32),
            view="sectors",
            timed_sizes=ADD,
        ),
        title="Bug hunt: the load that came apart",
        task="Each thread copies one 16-byte struct, and neighbours take neighbouring structs. Yet "
        "each request uses only 8 of every sector's 32 bytes. Find out why. `out` starts as "
        "garbage.",
        starter="""
            // TODO: a Quad should move in one load and one store.
            struct Quad {
              float a, b, c, d;
            };
        """,
        hints=[
            'Count the loads in `wb.assembly("add_10_quad")`.',
            "A 16-byte load needs an address that is a multiple of 16. What does the compiler know "
            "about the address of a struct of floats?",
            "`alignas(N)`, between `struct` and the name, raises a type's alignment.",
        ],
        explanation="A struct is only as aligned as its fields, here 4 bytes, so the compiler must "
        "load it as four floats. In each of those requests the lanes are 16 bytes apart. "
        "`alignas(16)` allows one 128-bit load. CUDA's own `float4` is declared that way.",
        rungs=["add_10_blocks"],
    ),
    Puzzle(
        Problem(
            "add_10_fast.cu",
            launch=launch_fast,
            reference=AddTen(),
            conditions=Conditions(threads=any_size(least=8), tile=lambda threads: 4 * threads),
            budget=Budget(replace(sized(4099), shifts={"x": 1, "out": 1}), requests=80),
            picture=replace(digits(21, threads=8), shifts={"x": 1, "out": 1}),
            timed_sizes=ADD,
            first_step=Step("wherever x and out are off by the same amount", are_in_step),
        ),
        title="Any length, any alignment",
        task="Keep the 128-bit accesses when `n` is no multiple of 4, and when the arrays start "
        "anywhere. `x` and `out` may be off by different amounts. `out` starts as garbage.",
        starter="""
            // TODO: this assumes that there is no head and nothing left over.
            int head = 0;
            int packs = n / 4;
        """,
        hints=[
            "`misalignment<4>(x)` is 0, 1, 2 or 3. How many single elements reach the next pack?",
            "The head and the tail have at most three elements. The first threads can take them.",
            "If the two misalignments differ, no head suits both arrays. Let the head be all of "
            "`n`, and walk it with a grid-stride loop.",
        ],
        explanation="Peeling off a head and a tail leaves a body that is aligned and whole. At "
        "most six elements go the slow way.",
        rungs=["add_10_blocks", "add_10_stride"],
    ),
]
