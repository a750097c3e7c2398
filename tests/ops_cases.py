"""Checks of warpbook.ops that run on either back end."""

from itertools import islice

import ml_dtypes
import numpy as np

import warpbook as wb
from warpbook.jobs.softmax import softmax, softmax_tolerance
from warpbook.loading import default_backend

DTYPES = {"fp32": np.float32, "fp16": np.float16, "bf16": ml_dtypes.bfloat16}


def host(array):
    return default_backend().to_host(array)


def placed(values, offset=0, padding=0):
    """On the back end: off its alignment by `offset`, and with NaN between its rows."""
    *outer, cols = values.shape
    padded = np.full((*outer, cols + padding), np.nan, values.dtype)
    padded[..., :cols] = values
    flat = wb.xp.asarray(np.concatenate([np.full(offset, np.nan, values.dtype), padded.ravel()]))
    return flat[offset:].reshape(padded.shape)[..., :cols]


def noise(shape, dtype, seed=0):
    return (np.random.default_rng(seed).standard_normal(shape, np.float32) * 3).astype(dtype)


def assert_softmax(x, axis=-1, ignore_nan=False):
    values = host(x.copy()).astype(np.float64)
    out = wb.ops.softmax(x, axis, ignore_nan)
    assert (out.shape, out.dtype) == (x.shape, x.dtype)
    with np.errstate(all="ignore"):
        want = softmax(np, np.where(np.isnan(values) & ignore_nan, -np.inf, values), axis)
        got = host(out.copy()).astype(np.float64)
        np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
        assert not (abs(got - want) > softmax_tolerance(want, x.dtype)).any()


def with_hard_lines(values, axis):
    """The first lines get a masked start, a late maximum, a NaN and a large shift."""
    lines = np.moveaxis(values, axis, -1)
    places = islice(np.ndindex(lines.shape[:-1]), 4)
    length = lines.shape[-1]
    changes = [(slice(length // 2), -np.inf), (-1, 30), (length // 3, np.nan), (slice(None), -1000)]
    for place, (part, value) in zip(places, changes, strict=False):
        lines[place][part] = value
    return values


def assert_streaming(shape, dtype, offset=0, padding=0):
    """add, sum, max and compare on one layout. Whole numbers keep the expected values exact."""
    rng = np.random.default_rng(1)
    values = rng.choice([-3, -2, -1, 1, 2, 3], shape).astype(dtype)
    values.flat[-1] = 4
    x, exact = placed(values, offset, padding), values.astype(np.float64)
    np.testing.assert_array_equal(host(wb.ops.add(x, 10)).astype(np.float64), exact + 10)
    assert host(wb.ops.sum(x)) == exact.sum().astype(dtype)
    assert host(wb.ops.max(x)) == 4
    larger = (exact + 1).astype(dtype)
    assert host(wb.ops.compare(x, placed(values, offset, padding), "eq"))
    assert host(wb.ops.compare(x, placed(larger), "lt"))
    assert not host(wb.ops.compare(x, placed(larger), "gt"))
    for place in {0, values.size // 2, values.size - 1}:
        changed = values.copy()
        changed.flat[place] = 7
        assert not host(wb.ops.compare(x, placed(changed, offset, padding), "eq"))
