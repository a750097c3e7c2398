"""Starts JupyterLab on a workspace, with the desk: the extension in labextensions/."""

import os
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from warpbook.compiler import nvrtc
from warpbook.errors import SetupError
from warpbook.workspace.desk import DESK_VARIABLE
from warpbook.workspace.folder import Workspace

_DESK = Path(__file__).with_name("labextensions") / "warpbook-desk"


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
    # Kernels and terminals inherit these. The virtual environment may not be activated.
    _put_first("PATH", sysconfig.get_path("scripts"))
    os.environ[DESK_VARIABLE] = "1"
    _put_first("JUPYTER_CONFIG_PATH", str(_DESK))  # defaults, which the user's settings override
    main(argv=[*_options(workspace), *extra])


def _put_first(variable: str, folder: str) -> None:
    others = os.environ.get(variable)
    os.environ[variable] = f"{folder}{os.pathsep}{others}" if others else folder


def _options(workspace: Workspace) -> list[str]:
    """All that the desk changes holds for this run alone. No setting of the user's is written."""
    options = [
        f"--ServerApp.root_dir={workspace.root}",  # above notebooks/, so that cuda_src/ is in reach
        "--ServerApp.ip=127.0.0.1",
        f"--LabApp.default_url=/lab/tree/{first_page(workspace)}",
        f"--LabApp.extra_labextensions_path={_DESK.parent}",
        f"--LabApp.workspaces_dir={workspace.private / 'layout'}",
    ]
    if sys.platform != "win32":
        if os.geteuid() == 0:  # as in a container
            options.append("--allow-root")
        if not sys.stdout.isatty():  # Jupyter would then start login shells, which reset PATH
            terminal = {"shell_command": [os.environ.get("SHELL") or "sh"]}
            options.append(f"--ServerApp.terminado_settings={terminal!r}")
    return options
