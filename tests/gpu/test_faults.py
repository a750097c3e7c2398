"""Faults that only the large cases meet, so that they happen on the card and not in the simulator."""

import signal
import threading

import numpy as np
import pytest

import warpbook as wb
from warpbook import check
from warpbook.checking import on_gpu
from warpbook.errors import ArgumentError, TooLargeError
from warpbook.timing.peer_cases import PeerCase
from warpbook.timing.peers import race

pytestmark = pytest.mark.gpu

RIGHT = "int i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i < n) out[i] = x[i] + 10.0f;\n"
SLOW = """
    if (n > 500000 && i == 0) {
      long long start, now;
      asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
      do asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now)); while (now - start < 4000000000ll);
    }
"""


def assert_next_check_works(answer):
    answer("add_10_blocks")
    report = check("add_10_blocks")
    assert report.passed and report.gpu_cases


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("if (n > 500000) out[(1ll << 40) + i] = 1;", "out-of-bounds"),
        ("if (n > 500000 && i == 0) out[n] = 1;", "out-of-bounds"),
        ("if (n > 500000 && i == 0) out[-1] = 1;", "out-of-bounds"),
        ("if (n > 500000 && i == 0) *(double*)(out + 1) = x[0];", "misaligned"),
        ("assert(n < 500000 || i > 0);", "assert"),
        ("if (i == 700000) out[i] = 0;", "wrong-answer"),
    ],
)
def test_a_fault_costs_one_check(answer, fault, kind):
    answer("add_10_blocks", RIGHT + fault)
    report = check("add_10_blocks")
    assert [finding.kind for finding in report.findings] == [kind]
    assert "on the GPU" in report.case
    assert_next_check_works(answer)


def test_the_deadline_stops_a_long_kernel(answer, monkeypatch):
    assert_next_check_works(answer)
    monkeypatch.setattr(on_gpu, "CASE_SECONDS", 1.5)
    answer("add_10_blocks", RIGHT + SLOW)
    assert [finding.kind for finding in check("add_10_blocks").findings] == ["endless"]
    assert not on_gpu.worker.running
    monkeypatch.setattr(on_gpu, "CASE_SECONDS", 10)
    assert_next_check_works(answer)


def test_an_interrupt_stops_the_work(answer):
    assert_next_check_works(answer)
    answer("add_10_blocks", RIGHT + SLOW)
    threading.Timer(2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        check("add_10_blocks")
    assert not on_gpu.worker.running
    assert_next_check_works(answer)


def test_a_full_card_is_refused_clearly(answer):
    with pytest.raises(TooLargeError, match="out of memory"):
        on_gpu.call(30, lambda gpu: gpu.xp.empty(1 << 40))
    assert_next_check_works(answer)


def test_an_unsupported_instruction_is_left_to_the_card(answer):
    answer("add_10_blocks", RIGHT + 'if (i == 0) asm volatile("pmevent 0;");')
    report = check("add_10_blocks")
    assert report.passed and "were not checked" in report.notes[0]


def test_a_host_array_is_refused(cu):
    kernel = wb.load(cu("__global__ void k(float* out) {}"), "k")
    with pytest.raises(ArgumentError, match=r"float\* out.*host"):
        kernel(1, 1, (np.zeros(1, np.float32),))
    with pytest.raises(ArgumentError, match="host"):
        wb.ops.sum(np.zeros(1, np.float32))


def test_bench_times_the_learners_kernel_and_host_code(answer):
    def my_launch(cu, out, x, op="Sum", threads=256):
        while x is not out:
            blocks = -(-x.size // (8 * threads))
            partials = cu.empty(blocks) if blocks > 1 else out
            cu.kernel(f"reduce_pass<{op}>")(blocks, threads, (partials, x, x.size))
            x = partials

    answer("reduce_passes")
    result = wb.bench("reduce_passes", launch=my_launch)
    assert not result.recorded and result.notes == []
    assert [each.role for each in result.series] == ["rung", "rung", "solution", "library", "yours"]
    for series in result.series:
        assert len(series.points) > 5
        assert all(
            0 < point.fastest <= point.microseconds <= point.slowest for point in series.points
        )


def test_the_race_runs_with_nothing_compiled_yet(tmp_path, monkeypatch):
    on_gpu.worker.stop()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (heat,) = race([PeerCase("rows", (64, 1000))], lambda *_: None).heats
    assert heat.microseconds["warpbook"] > 0 and heat.microseconds["CuPy"] > 0
    assert list(tmp_path.glob("warpbook/builds/*/*.build"))
