import os
import re
import sys

import nbformat
import pytest

import notebook_runs
import warpbook as wb
from notebook_runs import NOTEBOOKS, text_of
from our_course import PUZZLES
from warpbook.loading import default_backend


def puzzles_of(name):
    return [puzzle for puzzle in PUZZLES.values() if f"{puzzle.chapter}.ipynb" == name]


@pytest.mark.parametrize("solved", [False, True], ids=["untouched", "solved"])
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_runs_top_to_bottom(name, solved, workspace, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    if solved:
        notebook_runs.copy_solutions_in(workspace)
    notebook = notebook_runs.run(workspace / "notebooks" / name)
    nbformat.write(notebook, workspace / "executed.ipynb")
    cells = {cell.source: cell for cell in notebook.cells}
    for puzzle in puzzles_of(name):
        verdict = text_of(cells[f'wb.check("{puzzle.name}")'])
        assert (f"{puzzle.name} passes" if solved else "not yet") in verdict
        assert "image/png" in cells[f'wb.draw("{puzzle.name}")'].outputs[-1].data
    for source, cell in cells.items():
        if source.startswith("wb.bench("):
            assert "image/png" in cell.outputs[-1].data
            assert "stale" not in text_of(cell)
            is_measured = wb.has_gpu and (
                "cluster" not in source or default_backend().card.arch >= 90
            )
            assert ("measured on this" if is_measured else "recorded on an NVIDIA") in text_of(cell)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_links_lead_to_the_files_and_the_next_notebook(name, workspace):
    folder = workspace / "notebooks"
    notebook = nbformat.read(folder / name, as_version=4)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    targets = {(folder / link).resolve() for link in re.findall(r"\]\(([\w./]+)\)", prose)}
    assert all(target.is_file() for target in targets)
    assert {workspace / "cuda_src/puzzles" / puzzle.file for puzzle in puzzles_of(name)} <= targets
    for following in NOTEBOOKS[NOTEBOOKS.index(name) + 1 :][:1]:
        assert folder / following in targets
