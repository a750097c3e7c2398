"""A recorded timing goes stale with the code that was timed, and with nothing else."""

import shutil

import pytest

import warpbook as wb
from our_course import COURSE

pytestmark = pytest.mark.skipif(wb.has_gpu, reason="with a GPU, bench measures")


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Changes a file in a copy of our course."""
    shutil.copytree(COURSE.root / "cuda_src", tmp_path / "cuda_src")
    monkeypatch.chdir(tmp_path)

    def change(name, old, new):
        path = tmp_path / "cuda_src" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return change


@pytest.mark.parametrize(
    ("name", "old", "new", "stale"),
    [
        ("include/pack.cuh", "// Several", "// Some", []),
        (
            "chapters/02_memory.py",
            '    cu.kernel("add_10_fast")',
            '    # go\n    cu.kernel("add_10_fast")',
            [],
        ),
        ("include/pack.cuh", "% N;", "& (N - 1);", ["add_10_fast"]),
        (
            "chapters/01_add_10.py",
            "8 * cu.multiprocessors",
            "4 * cu.multiprocessors",
            ["add_10_stride"],
        ),
    ],
)
def test_what_makes_a_record_stale(edit, name, old, new, stale):
    edit(name, old, new)
    plot = wb.bench("add_10_fast", solution=True)
    assert [series.name for series in plot.series if series.stale] == stale
    assert ("--record" in str(plot)) == bool(stale)
