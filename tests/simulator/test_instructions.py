import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import warpbook as wb
from families import BLOCKS, FAMILIES, THREADS


@pytest.mark.parametrize("name", FAMILIES)
def test_family_agrees_with_numpy_and_has_no_findings(name, tmp_path):
    family, path = FAMILIES[name], tmp_path / "family.cu"
    path.write_text(family.source())

    @settings(max_examples=4, derandomize=True, deadline=None, database=None)
    @given(st.integers(0, 2**32))
    def agrees(seed):
        args = family.arguments(seed)
        trace = wb.simulate(path, "kernel", BLOCKS, THREADS, args, cooperative=family.cooperative)
        assert trace.findings == []
        for got, (row, expected) in zip(args[0], family.rows.items(), strict=True):
            with np.errstate(all="ignore"):
                want = np.asarray(expected(*args[1:4])).astype(family.dtype)
                family.assert_same(row, got, want)

    agrees()
