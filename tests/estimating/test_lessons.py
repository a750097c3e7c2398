"""What the lessons say of a profile is what the solution's profile shows."""

import pytest

import warpbook as wb


@pytest.mark.parametrize(
    ("name", "size", "limit", "shares"),
    [
        (
            "add_10_stride",
            None,
            "memory (DRAM)",
            {"memory (DRAM)": (0.7, 0.9), "latency": (0.38, 0.5)},
        ),
        ("add_10_stride", 65536, "launch", {}),
        (
            "add_10_coalesced",
            None,
            "memory (DRAM)",
            {"memory (DRAM)": (0.93, 1), "latency": (0.14, 0.25)},
        ),
        ("sum_private", 2**22, "atomics", {}),
        ("sum_private", 2**28, "memory (DRAM)", {}),
        ("sum_global_tree", 2**16, "launch", {}),
        ("sum_sequential", None, "atomics", {}),
        ("sum_eight", None, "memory (DRAM)", {"atomics": (0.6, 0.72)}),
        ("sum_warp", None, "atomics", {"shuffles": (0, 0.02)}),
        ("softmax_column_thread", 2**24, "latency", {}),
    ],
)
def test_limits(name, size, limit, shares, workspace):
    estimate = wb.profile(name, size, solution=True).estimate
    assert estimate.limit == limit
    for other, (least, most) in shares.items():
        assert least <= estimate.limits[other] / estimate.microseconds <= most


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("center_grid", "1.5 times the bytes"),
        ("softmax_row_warp", "2.0 times the bytes"),
        ("softmax_row_block", "Warps wait longest"),
        ("softmax_columns", "1.5 times the bytes"),
    ],
)
def test_advice(name, advice, workspace):
    assert advice in wb.profile(name, solution=True).advice
