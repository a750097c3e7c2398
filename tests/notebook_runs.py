"""Runs a notebook through a real Jupyter kernel."""

import shutil

import nbformat
from nbclient import NotebookClient

from our_course import PUZZLES

NOTEBOOKS = sorted({f"{puzzle.chapter}.ipynb" for puzzle in PUZZLES.values()})


def copy_solutions_in(workspace):
    shutil.copytree(
        workspace / "cuda_src/solutions", workspace / "cuda_src/puzzles", dirs_exist_ok=True
    )


def run(path):
    """Raises if any cell does. Returns the notebook, with its outputs."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": path.parent}}).execute()
    return notebook


def text_of(cell):
    outputs = cell.get("outputs", [])
    return "".join(out.get("text") or out.get("data", {}).get("text/plain", "") for out in outputs)
