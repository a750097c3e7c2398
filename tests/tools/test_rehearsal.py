"""A launch by hand on a card is simulated first. With no GPU, a second simulator is the card."""

import numpy as np
import pytest

import warpbook as wb
from warpbook import loading
from warpbook.by_hand import rehearsal
from warpbook.by_hand.reporting import show_output
from warpbook.errors import KernelError
from warpbook.simulator.backend import Simulator
from warpbook.simulator.search import Search

ADD = "__global__ void k(float* out, const float* x) { out[threadIdx.x] += x[threadIdx.x]; }"


class StandInCard(Simulator):
    """Like a card, it tells of no fault."""

    is_real = True

    def __init__(self):
        super().__init__(lambda trace: show_output(trace.output), search=Search(find_faults=False))


@pytest.fixture(autouse=True)
def card(monkeypatch):
    backend = loading.default_backend() if wb.has_gpu else StandInCard()
    monkeypatch.setattr(loading, "default_backend", lambda: backend)
    return backend


@pytest.fixture
def rehearsed(monkeypatch):
    """The block of each launch that was simulated."""
    blocks, simulate = [], rehearsal.Rehearsal._simulate

    def record(self, kernel, launch):
        blocks.append(launch.block[0])
        return simulate(self, kernel, launch)

    monkeypatch.setattr(rehearsal.Rehearsal, "_simulate", record)
    return blocks


def ones(size, dtype=np.float32):
    return wb.xp.ones(size, dtype)


def test_an_overrun_never_reaches_the_card(cu):
    path, memory, x = cu(ADD), ones(256), ones(256)
    kernel = wb.load(path, "k")
    (expected,) = wb.simulate(path, "k", 1, 256, (np.ones(128, "f4"), np.ones(256, "f4"))).findings

    def assert_refused():
        with pytest.raises(KernelError, match="Nothing was run") as refusal:
            kernel(1, 256, (memory[:128], x))
        assert refusal.value.findings == (expected,)

    assert_refused()
    assert_refused()
    assert memory.tolist() == [1] * 256
    kernel(1, 128, (memory[:128], x))
    assert_refused()
    assert memory.tolist() == [2] * 128 + [1] * 128


def test_only_the_first_small_launch_of_each_version_is_simulated(cu, rehearsed):
    path, out, x = cu(ADD), ones(64), ones(64)
    kernel = wb.load(path, "k")
    kernel(1, 1, (out, ones(rehearsal.MOST_BYTES // 4)))
    kernel(1, 2, (out, x))
    kernel(1, 3, (out, x))
    wb.load(path, "k")(1, 4, (out, x))
    cu(ADD + "// edited")
    wb.load(path, "k", simulate_first=False)(1, 5, (out, x))
    kernel(1, 6, (out, x))
    assert rehearsed == [2, 6] and out[0] == 7


def test_mended_data_lifts_a_refusal(cu, rehearsed):
    kernel = wb.load(cu("__global__ void k(float* out, int* at) { out[*at] = 5; }"), "k")
    out, at = ones(1), ones(1, np.int32)
    with pytest.raises(KernelError, match="out-of-bounds"):
        kernel(1, 1, (out, at))
    at[0] = 0
    for _ in range(3):
        kernel(1, 1, (out, at))
    assert len(rehearsed) == 2 and out[0] == 5


def test_printf_shows_once_whether_the_launch_runs_or_not(cu, capsys):
    kernel = wb.load(cu('__global__ void k(int n) { printf("n is %d\\n", n); assert(n); }'), "k")
    with pytest.raises(KernelError, match="assert"):
        kernel(1, 1, (0,))
    kernel(1, 1, (1,))
    assert capsys.readouterr().out == "n is 0\nn is 1\n"


def test_a_view_is_as_misaligned_as_on_the_card(cu):
    kernel, x = wb.load(cu("__global__ void k(float4* x) { *x = {}; }"), "k"), ones(12)
    with pytest.raises(KernelError, match="misaligned"):
        kernel(1, 1, (x[1:],))
    kernel(1, 1, (x[4:],))
    assert x.tolist() == [1] * 4 + [0] * 4 + [1] * 4


def test_arguments_that_overlap_still_do(cu, capsys):
    x = ones(65)
    wb.load(cu(ADD), "k")(1, 64, (x[:64], x[1:]))
    assert "race" in capsys.readouterr().err and x[63] == 2


def test_variables_are_simulated_with_their_values_and_changed_once(cu, capsys):
    source = """
        __constant__ int at;
        __device__ int calls;
        __global__ void k(float* out) { out[at + calls++] = 9; }
    """
    kernel, out = wb.load(cu(source), "k"), ones(4)
    kernel.variable("at")[...] = kernel.variable("calls")[...] = 2
    with pytest.raises(KernelError, match=r"out\[4\]"):
        kernel(1, 1, (out,))
    kernel.variable("at")[...] = 1
    kernel(1, 1, (out,))
    assert (out.tolist(), kernel.variable("calls").item()) == ([1, 1, 1, 9], 3)
    assert capsys.readouterr().err == ""
    wb.load(cu(source, "unset.cu"), "k")(1, 1, (out,))
    assert "uninitialized" in capsys.readouterr().err


def test_what_the_simulator_lacks_is_left_to_the_card_with_one_note(cu, capsys, rehearsed):
    kernel = wb.load(
        cu('__global__ void k(float* out) { *out += 1; asm volatile("pmevent 0;"); }'), "k"
    )
    out = ones(1)
    for _ in range(2):
        kernel(1, 1, (out,))
    assert out[0] == 3 and len(rehearsed) == 1
    assert capsys.readouterr().err.count("without a full check") == 1


def test_a_long_loop_is_left_to_the_card_and_an_endless_one_is_not(cu, capsys, monkeypatch):
    monkeypatch.setattr(rehearsal, "_MOST_STEPS", 4000)
    source = """
        __global__ void k(volatile float* out, int by) {
          for (int i = 0; i < 3000; i += by) out[threadIdx.x] = i;
        }
    """
    out = ones(1)
    wb.load(cu(source), "k")(1, 1, (out, 1))
    assert out[0] == 2999 and "without a full check" in capsys.readouterr().err
    monkeypatch.setattr(rehearsal, "_MOST_STEPS", 400_000)
    with pytest.raises(KernelError, match="endless"):
        wb.load(cu(source, "other.cu"), "k")(1, 1, (out, 0))


def test_an_address_inside_an_argument_is_no_overrun(cu, card, capsys):
    path = cu("struct View { float* at; };\n__global__ void k(View view) { *view.at = 5; }")
    kernel, out = wb.load(path, "k"), ones(1)
    with pytest.raises(KernelError, match="out-of-bounds"):
        kernel(1, 1, (np.zeros(1, np.uint64),))
    kernel(1, 1, (np.array([card.pointer(out)], np.uint64),))
    assert "cannot follow" in capsys.readouterr().err.replace("\n", " ")
    assert out[0] == (5 if wb.has_gpu else 1)  # the stand-in cannot follow it either


def test_a_capture_puts_the_simulation_off_and_lifts_no_refusal(cu, card, rehearsed, monkeypatch):
    kernel, out, x = wb.load(cu(ADD), "k"), ones(8), ones(8)
    with pytest.raises(KernelError):
        kernel(1, 9, (out, x))
    with monkeypatch.context() as patch:
        patch.setattr(card, "is_capturing", lambda: True)
        kernel(1, 7, (out, x))
        with pytest.raises(KernelError, match="out-of-bounds"):
            kernel(1, 9, (out, x))
    kernel(1, 8, (out, x))
    assert rehearsed == [9, 8]


def test_an_accessor_is_rehearsed_with_its_strides(cu):
    path = cu("""#include <torch/extension.h>
        __global__ void k(torch::PackedTensorAccessor32<float, 1> x) { x[threadIdx.x] += 1; }""")
    kernel, memory = wb.load(path, "k"), ones(8)
    with pytest.raises(KernelError, match="Nothing was run"):
        kernel(1, 3, (memory[:4:2],))
    kernel(1, 3, (memory[:6:2],))
    assert memory.tolist() == [2, 1, 2, 1, 2, 1, 1, 1]
