"""Launches by hand and `ops` among streams and graphs, CuPy's and PyTorch's."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.errors import ArgumentError, KernelError

pytestmark = pytest.mark.gpu

COPY = "__global__ void k(float* out, const float* x) { out[threadIdx.x] = x[threadIdx.x]; }"
SOME_MILLISECONDS = 50_000_000  # in clock cycles


@pytest.fixture
def torch():
    library = pytest.importorskip("torch")
    if not library.cuda.is_available():
        pytest.skip("this PyTorch cannot use the GPU")
    return library


def test_a_wild_address_does_not_cost_the_gpu(cu):
    kernel = wb.load(
        cu("__global__ void k(float* out, int far) { out[(size_t)far << 30] = 1; }"), "k"
    )
    out = wb.xp.zeros(1, np.float32)
    with pytest.raises(KernelError, match="out-of-bounds"):
        kernel(1, 1, (out, 4000))
    kernel(1, 1, (out, 0))
    assert out.item() == 1


def test_a_first_launch_can_be_captured_and_outlives_an_edit(cu):
    kernel, out, x = wb.load(cu(COPY), "k"), wb.xp.zeros(4, "f4"), wb.xp.ones(4, "f4")
    wb.xp.cuda.Device().synchronize()
    with wb.xp.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        kernel(1, 4, (out, x))
        graph = stream.end_capture()
        assert out.tolist() == [0] * 4
        cu(COPY.replace("= x", "= -x"))
        kernel(1, 4, (x, x))
        graph.launch(stream)
        assert out.tolist() == [-1] * 4


def test_calls_queue_on_pytorchs_stream(cu, torch):
    kernel, x, out = wb.load(cu(COPY), "k"), *torch.zeros(2, 64, device="cuda")
    kernel(1, 64, (out, x)), wb.ops.sum(x), x.fill_(0), torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda._sleep(10 * SOME_MILLISECONDS)
        x.fill_(2)
        kernel(1, 64, (out, x))
        assert not stream.query()
        assert wb.ops.sum(out).item() == 128


def test_a_call_with_both_kinds_joins_both_streams(cu, torch):
    kernel, x, out = wb.load(cu(COPY), "k"), torch.zeros(64, device="cuda"), wb.xp.zeros(64, "f4")
    kernel(1, 64, (out, x))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(SOME_MILLISECONDS)
        kernel(1, 64, (out, x.fill_(2)))
        assert out.tolist() == [2] * 64


def test_results_come_from_pytorchs_allocator_and_inputs_are_not_copied(torch):
    x = torch.ones(1 << 20, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before, pool = torch.cuda.memory_allocated(), wb.xp.get_default_memory_pool().used_bytes()
    y = wb.ops.add(x, 1)
    assert torch.cuda.max_memory_allocated() - before == y.nbytes
    assert wb.xp.get_default_memory_pool().used_bytes() <= pool
    del y
    assert torch.cuda.memory_allocated() == before


def test_ops_in_pytorchs_graphs(torch):
    x, graphs = torch.ones(300_000, device="cuda"), {}
    wb.ops.sum(wb.ops.add(x, 1))
    for by in (1, 2):
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            total = wb.ops.sum(wb.ops.add(x, by))
        graphs[by] = graph, total
    x.fill_(5)
    for by, (graph, total) in reversed(graphs.items()):
        graph.replay()
        assert total.item() == 300_000 * (5 + by)


def test_the_simulator_refuses_a_tensor_on_the_gpu(cu, torch):
    with pytest.raises(ArgumentError, match=r"t\.cpu\(\)"):
        wb.simulate(cu(COPY), "k", 1, 1, torch.ones(2, 1, device="cuda").unbind())
