import numpy as np
import pytest

import warpbook as wb
from ops_cases import DTYPES, assert_softmax, assert_streaming, host, noise, placed, with_hard_lines
from warpbook.loading import default_backend
from warpbook.timing.peer_cases import ODD, random_cases

pytestmark = pytest.mark.gpu

SHAPES = [*ODD, *random_cases(seed=3, count=80)]
SOFTMAX_SWEEP = [case for case in SHAPES if case.job in ("vector", "rows", "columns")]


@pytest.mark.parametrize("case", SOFTMAX_SWEEP, ids=lambda case: case.label)
def test_softmax_on_the_sweeps_shapes(case):
    axis = 0 if case.job == "columns" else -1
    # Fewer lines than the benchmark has keep the float64 reference quick.
    shape = list(case.shape)
    if len(shape) == 2:
        shape[axis + 1] = min(shape[axis + 1], max(4_000_000 // shape[axis], 3) | 1)
    dtype = next(each for each in DTYPES.values() if np.dtype(each).name == case.dtype)
    assert_softmax(placed(with_hard_lines(noise(shape, dtype), axis), case.offset), axis)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("shape", "offset", "padding"), [((5_000_003,), 1, 0), ((1001, 2047), 3, 9)]
)
def test_streaming_with_a_full_grid(dtype, shape, offset, padding):
    assert_streaming(shape, DTYPES[dtype], offset, padding)


def test_two_streams_share_no_scratch_and_sums_repeat():
    xp = wb.xp
    arrays = [xp.asarray(noise(n, np.float32, n)) for n in (300_001, 200_003)]
    expected = [(host(wb.ops.sum(x)), host(wb.ops.softmax(x))) for x in arrays]
    streams, results = [xp.cuda.Stream(non_blocking=True) for _ in arrays], []
    for _ in range(200):
        for stream, x, want in zip(streams, arrays, expected, strict=True):
            with stream:
                results.append((wb.ops.sum(x), wb.ops.softmax(x), want))
    xp.cuda.Device().synchronize()
    for total, softmax, want in results:
        assert host(total) == want[0]
        np.testing.assert_array_equal(host(softmax), want[1])


def test_calls_go_to_the_current_stream_and_do_not_wait():
    xp = wb.xp
    x = xp.asarray(noise(100_000, np.float32))
    with xp.cuda.Stream(non_blocking=True) as stream:
        wb.ops.sum(wb.ops.add(x, 1))
        stream.begin_capture()  # a launch on another stream is not captured, and a wait is an error
        total = wb.ops.sum(shifted := wb.ops.add(x, 1))
        graph = stream.end_capture()
        x.fill(2)
        graph.launch(stream)
        stream.synchronize()
    assert host(total) == 300_000 and host(shifted)[-1] == 3


def test_more_than_2_to_the_31_elements():
    xp, n = wb.xp, 2**31 + 2**20 + 8
    if xp.cuda.runtime.memGetInfo()[0] < 16 * n:
        pytest.skip("needs 32 GiB of free GPU memory")
    x = xp.zeros(n, np.float32)
    x[-1] = 20
    assert host(wb.ops.sum(x)) == 20 and host(wb.ops.max(x)) == 20
    assert host(wb.ops.add(x, 1)[-2:]).tolist() == [1, 21]
    assert host(wb.ops.compare(x, x)) and not host(wb.ops.compare(x[1:], x[:-1]))
    for shape, axis in (
        ((n,), 0),
        ((n // 8, 8), 1),
        ((8, n // 8), 0),
        ((n // 8, 8), 0),
        ((8, n // 8), 1),
    ):
        last = host(wb.ops.softmax(x.reshape(shape), axis).ravel()[-1])
        assert last == pytest.approx(np.exp(20) / (np.exp(20) + shape[axis] - 1), rel=1e-4)
    short = x[: n // 10 * 10].reshape(-1, 10)
    np.testing.assert_allclose(host(wb.ops.softmax(short)[-1]), 0.1, rtol=1e-5)
    del x, short
    default_backend().xp.get_default_memory_pool().free_all_blocks()
