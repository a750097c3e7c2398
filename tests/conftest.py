import signal
import textwrap

import pytest

from warpbook.gpu import probe
from warpbook.workspace.layout import lay_out
from warpbook.workspace.puzzles import open_puzzle


def pytest_collection_modifyitems(items):
    status = probe.status()
    if not status.usable:
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason=status.problem or "there is no NVIDIA GPU"))


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A fresh workspace as the current folder. No test reads the checkout's own puzzles."""
    root = tmp_path / "workspace"
    lay_out(root)
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def cu(tmp_path):
    """Writes a .cu file, and returns its path."""

    def write(text, name="kernel.cu"):
        path = tmp_path / name
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def answer(workspace):
    """Fills in a puzzle: with the given parts, or with its solution after some replacements."""

    def write(name, *parts, replace=None):
        file = open_puzzle(name)
        text = file.puzzle.with_answer(parts) if parts else file.puzzle.solution_text
        for old, new in (replace or {}).items():
            assert old in text
            text = text.replace(old, new)
        file.path.write_text(text, encoding="utf-8")
        return file.path

    return write


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """A shell's background job starts with SIGINT ignored, which would swallow our interrupts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
