"""The measured tolerance admits honest float32 code in any order, and nothing coarser."""

import numpy as np
import pytest

from warpbook.problem.reference import ReferenceJob

F32, F16 = np.float32, np.float16


def serial_sum(x, axis=-1):
    return np.add.accumulate(x, axis).take(-1, axis)


def halved(x):
    return x.astype(F16).astype(F32)


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x**3)))


def layer_norm(x):
    return (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)


def without_last(x):
    return np.where(np.arange(x.shape[-1]) < x.shape[-1] - 1, x, 0)


def normal(*shape, mean=0.0, scale=1.0, dtype=F32):
    return lambda rng: (rng.standard_normal(shape) * scale + mean).astype(dtype)


# job: (input, reference, honest code, wrong code...)
JOBS = {
    "a sum that cancels": (
        normal(20_000),
        lambda x: x.sum(),
        serial_sum,
        lambda x: x[abs(x) < abs(x).max()].sum(),
        lambda x: serial_sum(x.astype(F16)),
    ),
    "a sum of positives": (
        normal(5000, mean=5),
        lambda x: x.sum(),
        serial_sum,
        lambda x: x[1:].sum(),
    ),
    "a sum of tenths": (
        lambda rng: np.full(1000, 0.1, F32),
        lambda x: x.sum(),
        serial_sum,
        lambda x: x[1:].sum(),
    ),
    "a scan": (normal(3000), lambda x: x.cumsum(), np.add.accumulate, lambda x: halved(x).cumsum()),
    "a matrix product": (
        normal(40, 300),
        lambda x: x @ x.T,
        lambda x: serial_sum(x[:, None] * x[None]),
        lambda x: halved(x) @ halved(x).T,
        lambda x: without_last(x) @ x.T,
    ),
    "a product of halves": (
        normal(40, 300, dtype=F16),
        lambda x: x @ x.T,
        lambda x: x.astype(F32) @ x.T.astype(F32),
        lambda x: without_last(x) @ x.T,
    ),
    "long softmax": (
        normal(2, 32768, scale=3),
        softmax,
        lambda x: np.exp2(x * F32(1.442695)) / serial_sum(np.exp(x))[:, None],
        lambda x: 0 * x,
        lambda x: np.where(softmax(x) < 1e-9, 0, softmax(x)),
    ),
    "GELU": (
        normal(5000, scale=3),
        gelu,
        lambda x: 0.5 * x * (1 + (1 - 2 / (np.exp(F32(1.5957692) * (x + 0.044715 * x**3)) + 1))),
        lambda x: x / (1 + np.exp(-1.702 * x)),
    ),
    "a layer norm far from zero": (
        normal(4, 512, mean=300, scale=1),
        layer_norm,
        lambda x: layer_norm(x[:, ::-1])[:, ::-1],
        lambda x: layer_norm(halved(x)),
    ),
    "a step": (
        lambda rng: rng.integers(-9, 9, 100).astype(F32),
        lambda x: np.floor(x),
        lambda x: x,
        lambda x: x - 1,
    ),
    "doubles": (
        normal(1000, dtype=np.float64),
        lambda x: x.sum(),
        serial_sum,
        lambda x: x.astype(F32).sum(dtype=np.float64),
    ),
}


@pytest.mark.parametrize("name", JOBS)
def test_honest_code_passes_and_wrong_code_fails_for_every_seed(name):
    draw, reference, honest, *wrong = JOBS[name]
    job = ReferenceJob(reference, draw, None)
    for seed in range(8):
        inputs = {"x": draw(np.random.default_rng(seed))}
        want, dtype = job.expected(inputs)["out"], job.outputs(inputs)["out"].dtype
        with np.errstate(all="ignore"):
            results = [np.asarray(code(inputs["x"]), dtype) for code in (honest, *wrong)]
            verdicts = [
                job.wrong("out", inputs, r.reshape(want.shape), want).any() for r in results
            ]
        assert verdicts == [False] + [True] * len(wrong)
