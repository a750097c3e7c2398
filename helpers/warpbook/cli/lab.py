"""Starts JupyterLab on a workspace."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from warpbook.compiler import nvrtc
from warpbook.errors import SetupError
from warpbook.workspace.folder import Workspace


def first_page(workspace: Workspace) -> str:
    """The first chapter's notebook, or any first notebook, or else the first puzzle's file."""
    puzzle = next(iter(workspace.course.puzzles.values()))
    notebooks = workspace.root / "notebooks"
    pages = [notebooks / f"{puzzle.chapter}.ipynb", *sorted(notebooks.glob("[!.]*.ipynb"))]
    pages.append(workspace.puzzles / puzzle.file)
    page = next((each for each in pages if each.is_file()), workspace.root)
    return quote(page.relative_to(workspace.root).as_posix())


def start(workspace: Workspace, extra: Sequence[str]) -> None:
    nvrtc.version()  # better to hear now that nothing can be compiled
    try:
        from jupyterlab.labapp import main
    except ImportError:
        raise SetupError("JupyterLab is not installed. Run: pip install jupyterlab") from None
    os.chdir(workspace.root)
    options = [
        f"--ServerApp.root_dir={workspace.root}",  # above notebooks/, so that cuda_src/ is in reach
        "--ServerApp.ip=127.0.0.1",
        f"--LabApp.default_url=/lab/tree/{first_page(workspace)}",
        f"--LabApp.extra_labextensions_path={Path(__file__).with_name('labextensions')}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in a container
        options.append("--allow-root")
    main(argv=[*options, *extra])
