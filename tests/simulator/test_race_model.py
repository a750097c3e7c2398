"""The race detector against plain vector clocks, on seeded random programs.

One kernel interprets a table of steps, so nothing is compiled for each program. A program grows
by steps that the model finds free of races. A step that it refuses must be a race for both.
"""

import copy
import random
from collections import defaultdict

import numpy as np
import pytest

from warpbook.compiler.source import read_source
from warpbook.simulator.backend import Simulator
from warpbook.simulator.observers.races import Races
from warpbook.simulator.search import Search
from warpbook.simulator.trace import Trace

BLOCKS, THREADS = 3, 64
ACTORS = [block * THREADS + t for block in range(BLOCKS) for t in (0, 1, 16, 32)]
DATA, FLAGS = (0, 1), (2, 3)
BLOCK, GRID = 0, 1
CODE = {
    "load": 'asm volatile("ld.global.u32 %0, [%1];" : "=r"(v) : "l"(p));',
    "store": "*p = 1000 * step + i + 1;",
    "atomic": "v = atomicAdd(p, 1);",
    "block atomic": "v = atomicAdd_block(p, 1);",
    "acquire": 'asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(v) : "l"(p));',
    "release": 'asm volatile("st.release.gpu.u32 [%0], %1;" :: "l"(p), "r"(-1 - i - 1000 * step));',
    "fence": "__threadfence();",
    "block fence": "__threadfence_block();",
    "syncthreads": "__syncthreads();",
    "syncwarp": "__syncwarp();",
    "half syncwarp": "__syncwarp(0xffffu << (i & 16));",
}
TEAMS = {"syncthreads": THREADS, "syncwarp": 32, "half syncwarp": 16}
STRONG = {"atomic": GRID, "block atomic": BLOCK, "acquire": GRID, "release": GRID}
WRITES = ("store", "atomic", "block atomic", "release")
SOURCE = (
    "__global__ void kernel(int* words, const int* ops, const int* places, int steps) {\n"
    "int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "for (int step = 0; step < steps; ++step) {\n"
    f"int place = places[step * {BLOCKS * THREADS} + i], op = ops[step], v = 0;\n"
    "int* p = words + place;\n"
    + "".join(
        f"if (place >= 0 && op == {n}) {{ {code} }}\n" for n, code in enumerate(CODE.values())
    )
    + "if (v == 0x7fffffff) return;\n}\n}\n"
)


class Model:
    """Each thread has clocks with an entry for every thread, and every access is kept."""

    def __init__(self):
        count = len(ACTORS)
        self.now = np.eye(count, dtype=int)
        # By scope: seen and not yet acquired; at its last fence; fences that a barrier passed on.
        self.seen, self.fenced, self.passed = np.zeros((3, 2, count, count), int)
        self.released = defaultdict(dict)
        self.accesses = defaultdict(list)
        self.observed = np.zeros((count, len(DATA + FLAGS)), int)
        """How many of each word's accesses came before the thread's last strong read of it."""
        self.has_race = False

    def run(self, op, places):
        actors = [ACTORS.index(thread) for thread in sorted(places) if thread in ACTORS]
        if op in TEAMS:
            for team in {ACTORS[actor] // TEAMS[op] for actor in actors}:
                self.meet(op, [actor for actor in actors if ACTORS[actor] // TEAMS[op] == team])
        for actor in actors:
            if op.endswith("fence"):
                self.fence(actor, GRID if op == "fence" else BLOCK)
            elif op not in TEAMS:
                self.access(actor, op, places[ACTORS[actor]])
            self.now[actor, actor] += 1

    def meet(self, op, team):
        for actor in team:
            self.passed[:, actor, actor] = self.fenced[:, actor, actor]
        for clocks in (self.now, *self.seen, *self.passed, self.observed):
            clocks[team] = clocks[team].max(axis=0)

    def fence(self, actor, scope):
        self.now[actor] = np.max([self.now[actor], *self.seen[: scope + 1, actor]], axis=0)
        self.fenced[: scope + 1, actor] = self.now[actor]

    def access(self, actor, op, word):
        units = {BLOCK: ("block", ACTORS[actor] // THREADS), GRID: "grid"}
        released, reads = self.released[word], op in STRONG and op != "release"
        if op in ("store", "release"):
            released.clear()
        for scope, unit in units.items():
            if reads:
                self.seen[scope, actor] = np.maximum(self.seen[scope, actor], released.get(unit, 0))
            if op == "acquire":
                self.now[actor] = np.maximum(self.now[actor], released.get(unit, 0))
            elif op in STRONG:
                past = self.now[actor] if op == "release" else self.fenced[scope, actor]
                past = np.maximum(past, self.passed[scope, actor])
                released[unit] = np.maximum(released.get(unit, 0), past)
        self.check(actor, op, word)
        self.accesses[word].append((actor, op, self.now[actor, actor]))
        if reads:
            self.observed[actor, word] = len(self.accesses[word])

    def check(self, actor, op, word):
        known = self.now[actor]
        if op in STRONG:
            known = np.max([known, *self.seen[:, actor]], axis=0)
        for number, (other, other_op, time) in enumerate(self.accesses[word]):
            if op in STRONG and other_op in STRONG:
                needed = GRID if ACTORS[actor] // THREADS != ACTORS[other] // THREADS else BLOCK
                if min(STRONG[op], STRONG[other_op]) >= needed:
                    continue
            elif other_op in STRONG and other_op in WRITES and number < self.observed[actor, word]:
                continue
            if (op in WRITES or other_op in WRITES) and time > known[other]:
                self.has_race = True


def random_step(rng, actors):
    op = rng.choices(list(CODE), weights=(4, 6, 6, 1, 1, 1, 5, 1, 2, 1, 1))[0]
    chosen = rng.sample(actors, rng.choice((1, 1, 2, len(actors))))
    if op == "syncthreads":
        chosen = ACTORS  # a block that did not wait would run ahead of the table's order
    if op in TEAMS:
        teams = {thread // TEAMS[op] for thread in chosen}
        return op, {t: 0 for t in range(BLOCKS * THREADS) if t // TEAMS[op] in teams}
    usual = FLAGS if op in STRONG else DATA
    return op, {t: rng.choice(usual if rng.random() < 0.9 else DATA + FLAGS) for t in chosen}


@pytest.fixture(scope="module")
def finds_race(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "kernel.cu"
    path.write_text(SOURCE, encoding="utf-8")
    builds = Simulator(print).compile(read_source(path), ["kernel"])

    def run(program):
        ops = np.array([list(CODE).index(op) for op, _ in program], np.int32)
        table = np.full((len(program), BLOCKS * THREADS), -1, np.int32)
        for row, (_, places) in zip(table, program, strict=True):
            row[list(places)] = list(places.values())
        trace = Trace()
        search = Search(find_faults=False, observers=[Races({"words"}, hands_over=True)])
        kernel = Simulator(trace.add, search=search).kernels(builds)["kernel"]
        kernel(BLOCKS, THREADS, (np.zeros(4, np.int32), ops, table, len(program)))
        assert all(finding.kind == "race" for finding in trace.findings)
        return bool(trace.findings)

    return run


@pytest.mark.parametrize("seed", range(40))
def test_the_detector_agrees_with_vector_clocks(seed, finds_race):
    rng = random.Random(seed)
    actors = rng.sample(ACTORS, rng.choice((3, 4, 6)))
    model, program, racy = Model(), [], []
    while len(program) < 40:
        step, after = random_step(rng, actors), copy.deepcopy(model)
        after.run(*step)
        if after.has_race:
            racy.append([*program, step])
        else:
            model, program = after, [*program, step]
    assert not finds_race(program)
    for each in rng.sample(racy, min(len(racy), 5)):
        assert finds_race(each), each[-1]
