"""The simulator against a real card."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import access_patterns
import warpbook as wb
from families import BLOCKS, FAMILIES, THREADS
from our_course import PUZZLES
from warpbook.checking.kernel_names import compile_problem
from warpbook.checking.trial import Trial
from warpbook.loading import default_backend
from warpbook.problem.cases import Depth
from warpbook.problem.job import widened
from warpbook.simulator.backend import Simulator
from warpbook.simulator.search import Search

pytestmark = pytest.mark.gpu

COUNTERS = [
    *(f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st")),
    *(f"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{op}.sum" for op in ("ld", "st")),
]


def needs_arch(arch):
    if default_backend().card.arch < arch:
        pytest.skip(f"needs sm_{arch}")


def run_tool(tool, *arguments):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([tool, *arguments], capture_output=True, text=True, env=environment)


@pytest.mark.parametrize("name", FAMILIES)
def test_instruction_family(name, cu):
    needs_arch({"cluster": 90, "warp": 80}.get(name, 75))
    family = FAMILIES[name]
    path = cu(family.source())
    for seed in range(3):
        simulated = family.arguments(seed)
        real = [wb.xp.asarray(array) for array in simulated]
        wb.simulate(path, "kernel", BLOCKS, THREADS, simulated, cooperative=family.cooperative)
        wb.load(path, "kernel")(BLOCKS, THREADS, real, cooperative=family.cooperative)
        for row, got, want in zip(family.rows, simulated[0], real[0].get(), strict=True):
            family.assert_same(row, got, want)


@pytest.mark.parametrize("name", PUZZLES)
def test_solution(name):
    problem = PUZZLES[name].problem
    needs_arch(problem.arch)
    backends = [Simulator(lambda trace: None, search=Search(find_faults=False)), default_backend()]
    trials = [
        Trial(problem, each, compile_problem(problem, problem.read(), *each.targets))
        for each in backends
    ]
    for case in (case for case in problem.cases if case.depth is Depth.SEARCHED):
        inputs = problem.draw(case, 0)
        simulated, real = (trial.run(inputs, case.shifts).outputs for trial in trials)
        for output, want in real.items():
            with np.errstate(all="ignore"):
                different = problem.job.wrong(output, inputs, simulated[output], widened(want))
                if want.itemsize == 2:  # each side rounds to 16 bits by itself
                    different &= abs(simulated[output].view(np.int16) - want.view(np.int16)) > 1
            assert not different.any(), problem.label(case)


def test_counts_equal_nsight_computes(cu):
    path = cu(access_patterns.SOURCE)
    options = ["--csv", "--page", "raw", "--clock-control", "none", "--metrics", ",".join(COUNTERS)]
    result = run_tool("ncu", *options, sys.executable, access_patterns.__file__, path)
    if "ERR_NVGPUCTRPERM" in result.stdout:
        pytest.skip("this user may not read the GPU's counters")
    rows = csv.DictReader(line for line in result.stdout.splitlines() if line.startswith('"'))
    measured = {
        row["Kernel Name"]: [int(float(row[counter])) for counter in COUNTERS]
        for row in rows
        if row["Kernel Name"] in access_patterns.PATTERNS
    }
    expected = {
        name: access_patterns.simulated_counts(path, name) for name in access_patterns.PATTERNS
    }
    assert measured == expected, result.stdout[-500:] + result.stderr[-500:]


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck", "initcheck"])
def test_solutions_are_clean_under_compute_sanitizer(tool):
    script = Path(__file__).with_name("run_solutions.py")
    result = run_tool(
        "compute-sanitizer", "--tool", tool, "--error-exitcode", "9", sys.executable, script
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-1000:]
    assert "sum_repeatable ran" in result.stdout
