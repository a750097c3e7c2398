"""The half of a check that belongs to the GPU, with a second simulator standing in for the card."""

import contextlib

import pytest

from our_course import PUZZLES
from warpbook.checking import on_gpu
from warpbook.checking.check import check_on
from warpbook.checking.on_gpu import Device
from warpbook.checking.trial import fail
from warpbook.compiler.build import Target
from warpbook.findings import Kind
from warpbook.problem.cases import Case, Depth
from warpbook.simulator.backend import SIMULATED_TARGETS, Simulator
from warpbook.simulator.search import Search
from warpbook.workspace.puzzles import open_puzzle

RIGHT = "int i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i < n) out[i] = x[i] + 10.0f;\n"


@pytest.fixture
def verdict(answer):
    def check(fault):
        answer("add_10_blocks", RIGHT + fault)
        cases = [Case((33,)), Case((1000,), depth=Depth.CARD)]
        problem = open_puzzle("add_10_blocks").problem
        problem = problem.changed(listed_cases=cases, conditions=None, budgets=[])

        def stand_in():  # like a card, it says nothing about faults
            return contextlib.nullcontext(
                Simulator(lambda _: None, search=Search(find_faults=False))
            )

        return check_on(problem, Device("stand-in", SIMULATED_TARGETS, stand_in))

    yield check
    on_gpu.worker.stop()


def test_a_right_answer_runs_on_both(verdict):
    report = verdict("")
    assert report.passed and report.card == "stand-in"
    assert (report.simulated_cases, report.gpu_cases) == (1, 4)


def test_a_fault_that_only_a_large_case_meets_is_found_there(verdict):
    report = verdict("if (n == 1000 && i == 700) out[i] = 0;")
    assert report.case == "1,000 elements, on the GPU"
    assert report.findings[0].message.startswith("out[700] is 0, and should be")


def test_the_deadline_stops_the_worker(verdict, monkeypatch):
    monkeypatch.setattr(on_gpu, "CASE_SECONDS", 1e-4)
    assert [finding.kind for finding in verdict("").findings] == ["endless"]
    assert not on_gpu.worker.running


def test_a_card_that_cannot_be_used_is_nobodys_fault():
    def busy():
        raise fail(Kind.CRASH, "CUDA-capable device(s) is/are busy or unavailable")

    on_gpu.worker.stop()
    unknown = Device("future card", (Target(arch=990),))
    for device, says in (
        (Device("card", SIMULATED_TARGETS, busy), "busy"),
        (unknown, "gpu-architecture"),
    ):
        report = check_on(PUZZLES["add_10"].problem, device)
        assert report.passed and not report.gpu_cases and says in report.notes[0]
