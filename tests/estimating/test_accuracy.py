"""The model against the times that an H100 gave."""

import math

import numpy as np
import pytest
from estimates import ladders
from estimates.compare import compare, median_error, record_of, share_within
from estimates.first import FIRST
from estimates.second import SECOND
from estimates.small import SMALL

from warpbook.compiler.source import read_source
from warpbook.estimating.card import ERROR
from warpbook.occupancy import occupancy

SUITES = {suite.name: suite for suite in (SMALL, FIRST, SECOND)}


@pytest.mark.parametrize("name", ["first", "second"])
def test_everyday_kernels(name):
    rows = compare(SUITES[name])
    assert len(rows) >= 40
    assert median_error(rows) <= ERROR <= 0.15
    assert share_within(1.5, rows) >= 0.85


def test_the_ladders_are_in_order():
    rungs = ladders.rungs()
    orders = ladders.orders(rungs)
    assert len(orders) > 500 and sum(orders) >= 0.95 * len(orders)
    assert median_error(rungs) <= 0.1 and share_within(2, rungs) == 1


@pytest.mark.parametrize("name", SUITES)
def test_the_record_is_fresh_and_has_the_drivers_registers_and_occupancy(name):
    suite = SUITES[name]
    record = record_of(suite)
    assert record["digest"] == read_source(suite.source_path).code_digest
    for launch in suite.launches:
        seen = record["launches"][launch.name]
        found = occupancy(
            block_threads=math.prod(np.ravel(launch.block).tolist()),
            registers=seen["registers"],
            shared_bytes=seen["shared_bytes"] + launch.shared_mem,
        )
        assert (seen["registers"], found.blocks) == (
            seen["driver_registers"],
            seen["driver_blocks"],
        )
